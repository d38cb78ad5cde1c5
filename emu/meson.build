emu_dep = declare_dependency(dependencies: [frontend_dep, threads_dep, math_dep])
