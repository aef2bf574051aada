project('consumer', 'c')
executable('hello', 'hello.c', dependencies: dependency('weft'))
