soak = executable(
  'soak',
  files(
    'composition.c',
    'control.c',
    'forks.c',
    'ledger.c',
    'main.c',
    'parts.c',
    'recipes.c',
    'tasks.c',
    'timers.c',
    'venue.c',
  ),
  c_args: has_event ? ['-DHAVE_WEFT_EVENT'] : [],
  dependencies: [test_dep, jemalloc_dep, has_event ? weft_event_dep : []],
)
test('soak', soak, args: '3', kwargs: test_options)
