child_sources = files('commands.c', 'family.c', 'functions.c', 'launches.c', 'memory.c', 'queries.c', 'streams.c')
