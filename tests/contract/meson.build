kinds_needs = [test_dep]
if has_event
  kinds_needs += [weft_event_dep, declare_dependency(compile_args: '-DHAVE_WEFT_EVENT')]
endif
kinds_dep = declare_dependency(
  link_with: static_library('kinds', 'kinds.c', dependencies: kinds_needs),
  dependencies: kinds_needs,
)

contract_sources = files(
  'cancelling.c',
  'depth.c',
  'helping.c',
  'hooks.c',
  'life_cycle.c',
  'races.c',
  'saturation.c',
  'submitting.c',
  'waiting.c',
)
contract = executable('contract', contract_sources, dependencies: kinds_dep)
test('contract', contract, kwargs: test_options)
