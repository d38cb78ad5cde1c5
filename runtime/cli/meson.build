cli_sources = files('inspect.c', 'main.c', 'preload.c', 'run.c')

# The way from the installed program to its libraries is relative, so that a whole prefix can be moved.
to_prefix = get_option('prefix')
if not get_option('bindir').startswith('/')
  to_prefix = ''
  foreach part : get_option('bindir').split('/')
    to_prefix = to_prefix / '..'
  endforeach
endif
cli_arguments = ['-DHEDDLE_INSTALLED_FRONTS="@0@"'.format(to_prefix / get_option('libdir') / 'heddle')]
