executor_sources = files(
  'admission.c',
  'arguments.c',
  'completions.c',
  'choosing.c',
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
