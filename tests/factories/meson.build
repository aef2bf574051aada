test(
  'factories',
  executable('factories', files('factories.c', 'spec.c'), dependencies: test_dep),
  kwargs: test_options,
)
