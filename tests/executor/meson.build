executor_sources = files(
  'admission.c',
  'arguments.c',
  'choosing.c',
  'completions.c',
  'composition.c',
  'futures.c',
  'invoke.c',
  'memory.c',
  'queues.c',
  'rejection.c',
  'resizing.c',
  'serial.c',
  'threads.c',
)
test('executor', executable('executor', executor_sources, dependencies: test_dep), kwargs: test_options)

# The quota reader is internal, so this program has its own copy, to point at fixture folders.
cpus = executable(
  'cpus',
  files('cpus.c', '../../executor/os/cgroup.c'),
  include_directories: weft_private_includes,
  dependencies: test_dep,
)
test('cpus', cpus, kwargs: test_options)
