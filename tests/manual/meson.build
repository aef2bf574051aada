manual_flags = ['-L' + meson.project_build_root(), '-Wl,-rpath,' + meson.project_build_root()]
foreach layer : layers
  manual_flags += '-I' + meson.project_source_root() / layer / 'include'
endforeach

if has_event
  test(
    'manual',
    python,
    args: [files('check.py'), cc.cmd_array(), manual_flags],
    depends: [libweft, libweft_event],
    suite: 'ci',
    kwargs: test_options,
  )
endif
