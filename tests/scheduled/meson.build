timing_dep = declare_dependency(sources: files('timing.c'), dependencies: test_dep)

test(
  'scheduled',
  executable(
    'scheduled',
    files(
      '../../examples/heartbeat/heartbeat.c',
      '../../scheduled/delay_queue.c',
      'capacity.c',
      'cron.c',
      'crowds.c',
      'delay_queue.c',
      'heartbeat.c',
      'loop.c',
      'order.c',
      'run_on.c',
      'shutdown.c',
      'timers.c',
      'workers.c',
    ),
    include_directories: weft_private_includes,
    dependencies: timing_dep,
  ),
  kwargs: test_options,
)

# Linked statically, so that its own wall clock takes the place of the library's.
if get_option('default_library') == 'both'
  test(
    'wall_clock',
    executable(
      'wall_clock',
      files('wall_clock.c', 'timing.c'),
      include_directories: weft_private_includes,
      link_with: libweft.get_static_lib(),
      dependencies: support_dep,
    ),
    kwargs: test_options,
  )
endif

test(
  'event',
  executable('event', 'event.c', dependencies: [timing_dep, weft_event_dep]),
  kwargs: test_options,
)

test(
  'croniter',
  files('check_cron.py')[0],
  args: executable('cron_next', 'cron_next.c', dependencies: weft_dep),
  suite: 'ci',
  kwargs: test_options,
)

if get_option('examples')
  test(
    'http_server',
    executable('test_http_server', 'http_server.c', dependencies: test_dep),
    env: {'HTTP_SERVER': http_server.full_path()},
    depends: http_server,
    kwargs: test_options,
  )
  test(
    'http_server_load',
    python,
    args: [files('load_http_server.py'), http_server],
    suite: 'ci',
    kwargs: test_options,
  )
endif
