# One test that reports each case in TAP. It runs nvcc and the programs on every core, so it runs alone.
# `meson test` builds the default targets first, which include the launcher and the libraries.
test(
  'programs',
  find_program('python3'),
  args: ['-m', 'tests.e2e', meson.project_build_root()],
  workdir: meson.project_source_root(),
  protocol: 'tap',
  suite: 'e2e',
  is_parallel: false,
  timeout: 3600,
)
