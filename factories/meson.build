weft_includes += include_directories('include')
weft_sources += files('factories.c', 'recipe.c', 'spec.c', 'word.c')
