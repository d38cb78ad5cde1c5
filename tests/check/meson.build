# The checkers' unit tests.

init_test = executable('check_init_test', 'init_test.c', link_with: emu_fixture, dependencies: [emu_dep, unit_dep])
test('check init', init_test, suite: 'unit', timeout: 600)

race_test = executable(
  'check_race_test',
  'race_test.c',
  c_args: '-Wno-psabi', # for the emulator's masks, in the checker's own state
  link_with: emu_fixture,
  dependencies: [emu_dep, unit_dep],
)
test('check race', race_test, suite: 'unit', timeout: 600)

foreach name : ['log', 'suppressions']
  program = executable(
    'check_@0@_test'.format(name),
    name + '_test.c',
    'logged.c',
    c_args: '-DTEST_DATA="@0@"'.format(meson.current_source_dir() / 'data'),
    link_args: '-Wl,--wrap=check_host_frames,--wrap=check_host_allocation',
    dependencies: [runtime_dep, unit_dep],
  )
  test('check ' + name, program, suite: 'unit')
endforeach

host_test = executable('check_host_test', 'host_test.c', dependencies: [runtime_dep, unit_dep])
test('check host', host_test, suite: 'unit', timeout: 300)
memory_test = executable('check_memory_test', 'memory_test.c', link_with: emu_fixture, dependencies: [emu_dep, unit_dep])
test('check memory', memory_test, suite: 'unit', timeout: 600)
