case_reader = static_library(
  'conformance_cases',
  'runner/cases.c',
  'runner/ptx.c',
  'runner/values.c',
  include_directories: root_include,
)

# It opens the driver that it grades, so it links nothing of Heddle's.
conformance_runner = executable(
  'conformance',
  'runner/driver.c',
  'runner/images.c',
  'runner/main.c',
  'runner/run.c',
  'runner/run_instruction.c',
  'runner/run_kernel.c',
  include_directories: root_include,
  link_with: case_reader,
  dependencies: [dl_dep, math_dep],
)

conformance_coverage = executable(
  'ptx_coverage',
  'coverage/document.c',
  'coverage/main.c',
  'coverage/support.c',
  '../frontend/sample.c',
  link_with: case_reader,
  dependencies: emu_dep,
)

conformance_needs = [conformance_runner, conformance_coverage, shim_fronts['libcuda.so.1']]
alias_target('conformance-tools', conformance_needs)
test(
  'conformance',
  find_program('python3'),
  args: ['-m', 'tests.conformance', meson.project_build_root()],
  workdir: meson.project_source_root(),
  depends: conformance_needs,
  protocol: 'tap',
  suite: 'conformance',
  is_parallel: false,
  timeout: 1800,
)
