# Each example is one program, build/examples/NAME.
example_dep = declare_dependency(
  compile_args: '-D_GNU_SOURCE',
  dependencies: [weft_dep, jemalloc_dep],
)
queens = executable('queens', 'queens.c', dependencies: example_dep)
mandelbrot = executable('mandelbrot', 'mandelbrot.c', dependencies: example_dep)
monitor = executable('monitor', 'monitor.c', dependencies: example_dep)
executable('heartbeat', 'heartbeat/heartbeat.c', 'heartbeat/main.c', dependencies: example_dep)

treewc = executable(
  'treewc',
  files('treewc/file.c', 'treewc/main.c', 'treewc/walk.c'),
  dependencies: example_dep,
)
http_server = executable(
  'http_server',
  files('http_server/main.c', 'http_server/server.c'),
  dependencies: [example_dep, weft_event_dep, dependency('libevent_extra', required: false, disabler: true)],
)
