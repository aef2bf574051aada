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
  'stock.c',
  'threads.c',
)
test('executor', executable('executor', executor_sources, dependencies: test_dep), kwargs: test_options)

# What this program tests is private to the library, so it is built with a copy.
cpus = executable(
  'cpus',
  files('cpus.c', '../../executor/os/cgroup.c', '../../executor/os/placement.c'),
  include_directories: weft_private_includes,
  dependencies: test_dep,
)
test('cpus', cpus, kwargs: test_options)
