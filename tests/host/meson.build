host_sources = files('child.c', 'forking.c', 'leaving.c', 'limits.c', 'signals.c')
test('host', executable('host', host_sources, dependencies: kinds_dep), kwargs: test_options)

if get_option('default_library') != 'static'
  loading = executable(
    'loading',
    'loading.c',
    c_args: '-DLIBRARY_PATH="@0@"'.format(libweft.full_path()),
    dependencies: [support_dep, meson.get_compiler('c').find_library('dl', required: false)],
  )
  test('loading', loading, depends: libweft, kwargs: test_options)
endif
