# The .cu samples need nvcc, so `./dev demo` builds them.
primes_sample = executable(
  'primes',
  'primes.c',
  c_args: '-DPRIMES_PTX="@0@"'.format(meson.current_source_dir() / 'primes.ptx'),
  include_directories: root_include,
  link_with: shim_fronts['libcuda.so.1'],
)

library_sample = executable('library', 'library.c', dependencies: [heddle_dep, math_dep])
