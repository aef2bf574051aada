# A folder adds a test program like this:
#   test('name', executable('name', sources, dependencies: test_dep), kwargs: test_options)
# Tests that are slow or need outside checkers add `suite: 'ci'`, and run only when asked for.
add_test_setup('quick', exclude_suites: 'ci', is_default: true)

python = find_program('python3')

subdir('support')
subdir('contract')
subdir('executor')
subdir('host')
subdir('factories')
subdir('manual')
subdir('monitor')
subdir('forkjoin')
subdir('scheduled')
if get_option('examples')
  subdir('examples')
endif
subdir('faults')
subdir('schedules')
subdir('stress')
