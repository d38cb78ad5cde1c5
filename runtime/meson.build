runtime_lib = static_library(
  'runtime',
  'device.c',
  'message.c',
  'options.c',
  dependencies: emu_dep,
)
runtime_dep = declare_dependency(link_with: runtime_lib, dependencies: [emu_dep, dependency('dl', required: false)])

subdir('cli')
