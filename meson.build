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

root_include = include_directories('.')
threads_dep = dependency('threads')
math_dep = cc.find_library('m')

# Each folder is one library, and uses only those before it.
subdir('frontend')
subdir('emu')
subdir('runtime')
subdir('libcuda_shim')

# Defined here so that it is built at the top of the build folder.
heddle = executable('heddle', cli_sources, c_args: cli_arguments, dependencies: cli_dep, install: true)

subdir('samples')
subdir('tests')
