# The profiler's unit tests.

foreach name, helpers : {'profiler': ['profiled.c'], 'record': ['profiled.c'], 'registers': []}
  program = executable(
    'profile_@0@_test'.format(name),
    name + '_test.c',
    helpers,
    link_with: emu_fixture,
    dependencies: [runtime_dep, unit_dep],
  )
  test('profile ' + name, program, suite: 'unit')
endforeach

foreach name : ['banks_recorded', 'memory_model', 'memory_property']
  program = executable('profile_@0@_test'.format(name), name + '_test.c', dependencies: [emu_dep, unit_dep])
  test('profile ' + name, program, suite: 'unit', timeout: 600)
endforeach

reports_test = executable('profile_reports_test', 'reports_test.c', dependencies: [unit_dep, runtime_dep])
test('profile reports', reports_test, suite: 'unit')
