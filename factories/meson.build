weft_includes += include_directories('include')
