cmocka_dep = dependency('cmocka')

# The harness alone, for a program that loads the library itself or links another build of it.
support_base_dep = declare_dependency(
  compile_args: '-D_GNU_SOURCE',
  include_directories: [include_directories('..'), weft_includes],
  dependencies: [cmocka_dep, threads_dep],
)
support_dep = declare_dependency(
  link_with: static_library(
    'support',
    files('crowd.c', 'fixtures.c', 'latch.c', 'main.c', 'process.c'),
    dependencies: support_base_dep,
  ),
  dependencies: support_base_dep,
)
test_dep = [support_dep, weft_dep]

# Each test has its own watchdog, so this limit only has to outlast a slow machine.
test_options = {'timeout': 300}
