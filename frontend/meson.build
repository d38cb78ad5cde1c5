frontend_lib = static_library(
  'frontend',
  'arena.c',
  'diagnostic.c',
  'types.c',
  include_directories: root_include,
)
frontend_dep = declare_dependency(link_with: frontend_lib, include_directories: root_include)
