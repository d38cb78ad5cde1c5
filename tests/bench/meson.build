executable('parse', 'parse.c', dependencies: [frontend_dep, math_dep])
