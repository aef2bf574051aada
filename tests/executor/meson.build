executor_sources = files(
  'admission.c',
  'arguments.c',
  'choosing.c',
  'completions.c',
  'futures.c',
  'gathers.c',
  'interruption.c',
  'invoke.c',
  'links.c',
  'memory.c',
  'promises.c',
  'queue_model.c',
  'queues.c',
  'rejection.c',
  'resizing.c',
  'serial.c',
  'stages.c',
  'stock.c',
  'threads.c',
  'unseen.c',
)
test('executor', executable('executor', executor_sources, dependencies: test_dep), kwargs: test_options)

# What these programs test is private to the library, so they are built with a copy.
cpus = executable(
  'cpus',
  files('cpus.c', '../../executor/os/cgroup.c', '../../executor/os/placement.c'),
  include_directories: weft_private_includes,
  dependencies: test_dep,
)
test('cpus', cpus, kwargs: test_options)

blocks = executable(
  'blocks',
  files(
    'blocks.c',
    '../../executor/future/stock.c',
    '../../executor/os/futex.c',
    '../../executor/sync/lock.c',
  ),
  include_directories: weft_private_includes,
  link_args: ['-Wl,--wrap=posix_memalign', '-Wl,--wrap=free'],
  dependencies: test_dep,
)
test('blocks', blocks, kwargs: test_options)
