emu_fixture = static_library('emu_fixture', 'fixture.c', dependencies: [emu_dep, check_dep], include_directories: root_include)

emu_tests = {
  'bit_sets': [],
  'calls': [],
  'faults': [],
  'launch': [],
  'lowering': files('../frontend/sample.c'),
  'machine': files('random_program.c'),
  'matrix': [],
  'memory': [],
  'observer': [],
  'passes': [],
  'random': files('random_program.c'),
  'sync': [],
  'unsupported': files('../frontend/sample.c'),
}
foreach name, helpers : emu_tests
  program = executable(
    'emu_@0@_test'.format(name),
    name + '_test.c',
    helpers,
    link_with: emu_fixture,
    dependencies: [emu_dep, unit_dep],
  )
  test('emu ' + name, program, suite: 'unit', timeout: 600)
endforeach
