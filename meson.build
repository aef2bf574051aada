project(
  'weft',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=3', 'default_library=both'],
)

# Each layer adds its own sources, public headers and include folder.
weft_sources = []
weft_headers = []
weft_includes = []
subdir('executor')
subdir('scheduled')
subdir('forkjoin')
subdir('factories')

threads_dep = dependency('threads')
# Private headers are named from the root: "executor/source.h".
weft_private_includes = [include_directories('.'), weft_includes]
weft_private_args = ['-D_GNU_SOURCE', '-DWEFT_VERSION_TEXT="@0@"'.format(meson.project_version())]

libweft = library(
  'weft',
  weft_sources,
  c_args: weft_private_args,
  include_directories: weft_private_includes,
  dependencies: threads_dep,
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-z,nodelete',
  version: meson.project_version(),
  install: true,
)
weft_dep = declare_dependency(
  link_with: libweft,
  include_directories: weft_includes,
  dependencies: threads_dep,
)
