checker_sources += files('allocations.c', 'layout.c', 'memcheck.c', 'objects.c', 'report.c', 'stack.c')
