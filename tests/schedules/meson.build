# These build their own copy of the library, in build-schedules/.
schedules = find_program('run')
test('schedules', schedules, args: ['explore', '100000'], suite: 'ci', kwargs: test_options)
test('weakenings', schedules, args: ['weaken'], suite: 'ci', kwargs: test_options)
