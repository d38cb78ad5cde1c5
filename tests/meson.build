check_dep = dependency('check', required: false, disabler: true)
unit_dep = declare_dependency(
  sources: 'support/unit_main.c',
  dependencies: check_dep,
  include_directories: root_include,
)

test('layering', find_program('python3'), args: files('layering.py'), suite: 'unit')
test('links in the manual', find_program('python3'), args: files('links.py'), suite: 'unit')

subdir('frontend')
subdir('emu')
subdir('runtime')
subdir('debug')
subdir('profile')
subdir('check')
subdir('launch')
subdir('shim')
subdir('conformance')
subdir('running')
subdir('fuzz')
subdir('e2e')
subdir('bench')
