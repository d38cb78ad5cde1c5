project(
  'heddle',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DHEDDLE_VERSION="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  # A separate multiply and add must round twice, on every host.
  '-ffp-contract=off',
  cc.get_supported_arguments(
    '-Wshadow',
    '-Wconversion',
    '-Wno-sign-conversion',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wformat=2',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
  ),
  language: 'c',
)

# As `./dev fuzz` builds.
fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args')

root_include = include_directories('.')
threads_dep = dependency('threads')
math_dep = cc.find_library('m')

# Each folder is one library, and uses only those before it.
subdir('frontend')
subdir('emu')
subdir('runtime')
subdir('libcuda_shim')

# The commands come after the shim, which answers the doctor's questions about CUDA's ABI.
commands_dep = declare_dependency(
  link_with: static_library('commands', cli_sources, shim_doctor_sources, c_args: cli_arguments, dependencies: cli_dep),
  dependencies: cli_dep,
)
# Defined here so that it is built at the top of the build folder.
heddle = executable('heddle', 'runtime/cli/main.c', dependencies: commands_dep, install: true)

subdir('runtime/cli/manual')
install_subdir('docs', install_dir: get_option('datadir') / 'doc/heddle')
install_data('README.md', install_dir: get_option('datadir') / 'doc/heddle')

if get_option('tests')
  subdir('samples')
  subdir('tests')
endif
