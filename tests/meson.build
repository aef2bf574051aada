# A folder adds a test program like this:
#   test('name', executable('name', sources, dependencies: test_dep), kwargs: test_options)
subdir('support')
