test('treewc', python, args: [files('treewc.py'), treewc], kwargs: test_options)
