project('consumer', 'c', default_options: ['c_std=c11'])
executable('hello', 'hello.c', dependencies: dependency('weft'))
