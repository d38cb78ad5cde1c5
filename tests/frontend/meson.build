foreach name : ['container', 'link', 'parse', 'verify']
  program = executable(
    'frontend_@0@_test'.format(name),
    name + '_test.c',
    name == 'container' ? 'containers.c' : [],
    'sample.c',
    'support.c',
    c_args: '-DSOURCE_FOLDER="@0@"'.format(meson.current_source_dir()),
    dependencies: [frontend_dep, unit_dep],
  )
  test('frontend ' + name, program, suite: 'unit', timeout: 300)
endforeach

table_tool = executable('table_tool', 'table_tool.c', 'sample.c', dependencies: frontend_dep)
test(
  'frontend against ptxas',
  find_program('python3'),
  args: [files('against_ptxas.py'), table_tool],
  suite: 'e2e',
  timeout: 900,
)
