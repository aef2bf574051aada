host_sources = files('child.c', 'forking.c', 'leaving.c', 'limits.c', 'signals.c', 'stack.c')
test('host', executable('host', host_sources, dependencies: kinds_dep), kwargs: test_options)

if get_option('default_library') != 'static'
  # What a plug-in with the static library in it is like: it really is unloaded.
  plugin = shared_module(
    'plugin',
    objects: libweft.extract_all_objects(recursive: true),
    dependencies: threads_dep,
  )
  loading = executable(
    'loading',
    'loading.c',
    c_args: [
      '-DLIBRARY_PATH="@0@"'.format(libweft.full_path()),
      '-DPLUGIN_PATH="@0@"'.format(plugin.full_path()),
    ],
    dependencies: [support_dep, meson.get_compiler('c').find_library('dl', required: false)],
  )
  test('loading', loading, depends: [libweft, plugin], kwargs: test_options)
endif
