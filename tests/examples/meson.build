test('treewc', python, args: [files('treewc.py'), treewc], kwargs: test_options)
test('fork-examples', python, args: [files('forks.py'), queens, mandelbrot], kwargs: test_options)
