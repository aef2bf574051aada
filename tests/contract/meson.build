kinds_dep = declare_dependency(
  link_with: static_library('kinds', 'kinds.c', dependencies: test_dep),
  dependencies: test_dep,
)

contract_sources = files(
  'cancelling.c',
  'hooks.c',
  'life_cycle.c',
  'races.c',
  'saturation.c',
  'submitting.c',
  'waiting.c',
)
test('contract', executable('contract', contract_sources, dependencies: kinds_dep), kwargs: test_options)
