runtime_dep = declare_dependency(dependencies: emu_dep)
