weft_includes += include_directories('include')
weft_sources += files(
  'common.c',
  'deque.c',
  'help.c',
  'join.c',
  'loop.c',
  'merge.c',
  'permute.c',
  'pool.c',
  'quicksort.c',
  'recruit.c',
  'runs.c',
  'scope.c',
  'seat.c',
  'sort.c',
  'streaks.c',
  'team.c',
)
