project(
  'weft',
  'c',
  version: '0.4.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: [
    'c_std=c2x', # C23, in the spelling that every meson knows
    'buildtype=release',
    'b_ndebug=if-release',
    'warning_level=3',
    'default_library=both',
  ],
)

cc = meson.get_compiler('c')
least_version = {'gcc': '16', 'clang': '22'}.get(cc.get_id(), '0')
if cc.version().version_compare('<' + least_version)
  error('Weft needs GCC 16 or clang 22, or later, and CC is', cc.get_id(), cc.version())
endif

threads_dep = dependency('threads')
libevent_dep = dependency('libevent_core', version: '>=2.1', required: false)

if not meson.is_subproject()
  add_project_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    language: 'c',
  )
endif

# Each layer adds its own sources and include folder.
layers = ['executor', 'scheduled', 'forkjoin', 'factories']
weft_sources = []
weft_event_sources = []
weft_includes = []
foreach layer : layers
  subdir(layer)
endforeach

# Private headers are named from the root: "executor/source.h".
weft_private_includes = [include_directories('.'), weft_includes]
weft_private_args = ['-D_GNU_SOURCE', '-DWEFT_VERSION_TEXT="@0@"'.format(meson.project_version())]

# Only what the public headers declare is exported, and no call inside a library uses the PLT.
# It cannot be unloaded, since its workers may outlive dlclose.
library_options = {
  'c_args': weft_private_args + ['-fno-semantic-interposition', '-fno-plt'],
  'link_args': ['-Wl,-Bsymbolic-functions', '-Wl,-z,nodelete'],
  'include_directories': weft_private_includes,
  'override_options': ['c_std=c2x'], # whatever a parent project is written in
  'gnu_symbol_visibility': 'hidden',
  'version': meson.project_version(),
  'install': true,
}

libweft = library('weft', weft_sources, dependencies: threads_dep, kwargs: library_options)
weft_dep = declare_dependency(
  link_with: libweft,
  include_directories: weft_includes,
  dependencies: threads_dep,
)
meson.override_dependency('weft', weft_dep)

# Without libevent, whatever depends on weft_event_dep is left out of the build.
has_event = libevent_dep.found()
weft_event_dep = disabler()
if has_event
  libweft_event = library(
    'weft-event',
    weft_event_sources,
    dependencies: [weft_dep, libevent_dep],
    kwargs: library_options,
  )
  weft_event_dep = declare_dependency(
    link_with: libweft_event,
    dependencies: [weft_dep, libevent_dep],
  )
  meson.override_dependency('weft-event', weft_event_dep)
endif

# libweft calls plain malloc, so a program picks jemalloc by linking it. --as-needed would drop a
# bare -ljemalloc.
jemalloc_link_arg = '-Wl,--push-state,--no-as-needed,-ljemalloc,--pop-state'

subdir('factories/package')

if not meson.is_subproject()
  # For our own programs. A sanitizer brings its own allocator, and a cross build may have none.
  jemalloc_dep = declare_dependency()
  has_jemalloc = cc.links('int main(void) { return 0; }', args: jemalloc_link_arg, name: 'jemalloc')
  if has_jemalloc and get_option('b_sanitize') == 'none'
    jemalloc_dep = declare_dependency(link_args: jemalloc_link_arg)
  endif

  if get_option('examples')
    subdir('examples')
  endif
  if get_option('tests')
    subdir('tests')
  endif
endif
