foreach name : ['blocks', 'data', 'library']
  program = executable(name + '_test', name + '_test.c', dependencies: [unit_dep, cli_dep])
  test('launch/' + name, program, suite: 'unit', timeout: 300)
endforeach
