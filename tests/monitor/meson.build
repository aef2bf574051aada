monitor_sources = files(
  'dump.c',
  'latency.c',
  'longest.c',
  'metrics.c',
  'reports.c',
  'trace.c',
  'writing.c',
)
test('monitor', executable('monitor', monitor_sources, dependencies: kinds_dep), kwargs: test_options)

# The histogram is private to the library, so its test is built with a copy.
histogram = executable(
  'histogram',
  files('histogram.c', '../../executor/monitor/histogram.c'),
  include_directories: weft_private_includes,
  dependencies: test_dep,
)
test('histogram', histogram, kwargs: test_options)

formats = [files('formats.py'), executable('reporter', 'reporter.c', dependencies: test_dep)]
test('monitor-formats', python, args: [formats, 'Trace', 'Metrics', 'Dump'], kwargs: test_options)
test('monitor-promtool', python, args: [formats, 'Promtool'], suite: 'ci', kwargs: test_options)

if get_option('examples')
  test('monitor-example', python, args: [files('example.py'), monitor], kwargs: test_options)
endif
