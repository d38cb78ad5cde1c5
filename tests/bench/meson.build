executable('parse', 'parse.c', dependencies: [frontend_dep, math_dep])
executable('first_launch', 'first_launch.c', dependencies: heddle_dep)
