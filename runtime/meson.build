# Linked in where the system allows, because a preloaded libffi.so would displace the program's own.
ffi_dep = cc.find_library('ffi_pic', required: false)
if ffi_dep.found()
  ffi_dep = declare_dependency(dependencies: ffi_dep, link_args: '-Wl,--exclude-libs,libffi_pic.a')
else
  ffi_dep = dependency('libffi')
endif

# Only its headers: the checkers load it when they first need a line of host code.
dw_dep = dependency('libdw').partial_dependency(compile_args: true, includes: true)

runtime_needs = [emu_dep, ffi_dep, dw_dep, dependency('jansson'), cc.find_library('dl', required: false)]
subdir('capture')
subdir('check')
subdir('child')
subdir('debug')
subdir('graph')
subdir('memory')
subdir('profile')
runtime_lib = static_library(
  'runtime',
  capture_sources,
  check_sources,
  child_sources,
  debug_sources,
  graph_sources,
  memory_sources,
  profile_sources,
  'array.c',
  'bell.c',
  'block_list.c',
  'characters.c',
  'cluster.c',
  'context.c',
  'copy.c',
  'demangle.c',
  'device.c',
  'event.c',
  'fault.c',
  'grid.c',
  'guard.c',
  'handles.c',
  'host_functions.c',
  'host_limits.c',
  'image.c',
  'json_text.c',
  'kernel.c',
  'kernel_name.c',
  'kernel_occupancy.c',
  'kernel_settings.c',
  'linker.c',
  'launch.c',
  'launch_filter.c',
  'ledger.c',
  'libc/format.c',
  'libc/heap.c',
  'libc/libc.c',
  'libc/output.c',
  'memory.c',
  'message.c',
  'module.c',
  'modules.c',
  'observers.c',
  'options.c',
  'output_file.c',
  'plain_text.c',
  'pool.c',
  'progress.c',
  'quiet_stream.c',
  'report_file.c',
  'scheduler/dispatch.c',
  'scheduler/life.c',
  'scheduler/streams.c',
  'scheduler/waits.c',
  'serial.c',
  'signals.c',
  'source_files.c',
  'spans.c',
  'standard_streams.c',
  'stream.c',
  'variables.c',
  dependencies: runtime_needs,
)
runtime_dep = declare_dependency(link_with: runtime_lib, dependencies: runtime_needs)

subdir('library')
subdir('cli')
