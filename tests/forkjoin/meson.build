forkjoin_tests = executable(
  'forkjoin',
  files(
    'blocking.c',
    'common.c',
    'crowding.c',
    'join.c',
    'loops.c',
    'pool.c',
    'scope.c',
    'shapes.c',
    'sort.c',
    'submitted.c',
  ),
  dependencies: test_dep,
)
test('forkjoin', forkjoin_tests, kwargs: test_options)
