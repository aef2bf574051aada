# What is installed beside the libraries: the headers, and the files by which others find Weft.
foreach layer : layers
  install_subdir(
    meson.project_source_root() / layer / 'include' / 'weft',
    install_dir: get_option('includedir'),
    exclude_files: has_event ? [] : ['event.h', 'event_loop.h'],
  )
endforeach

pkgconfig = import('pkgconfig')
pkgconfig.generate(libweft, description: 'Thread pools, timers, futures and fork-join for C')
pkgconfig.generate(
  name: 'weft-jemalloc',
  description: 'Weft, with jemalloc as the allocator of the whole program',
  requires: 'weft',
  libraries: jemalloc_link_arg,
)
if has_event
  pkgconfig.generate(
    libweft_event,
    description: 'Weft executors on libevent',
    requires: ['weft', 'libevent_core'],
  )
endif

foreach name : ['weft-config.cmake', 'weft-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'version': meson.project_version(),
      'libdir': get_option('prefix') / get_option('libdir'),
      'includedir': get_option('prefix') / get_option('includedir'),
      'suffix': get_option('default_library') == 'static' ? 'a' : 'so',
      'jemalloc_link_arg': jemalloc_link_arg,
    },
    install_dir: get_option('libdir') / 'cmake' / 'weft',
  )
endforeach
