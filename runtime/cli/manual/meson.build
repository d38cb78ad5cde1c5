# The man page and the shells' completions, from the tables that the program itself reads.
manual_pages = []
if not meson.can_run_host_binaries()
  subdir_done()
endif

list_options = executable('list_options', 'list_options.c', dependencies: commands_dep)
foreach page : [
  ['heddle.1.in', 'heddle.1', get_option('mandir') / 'man1'],
  ['heddle.bash.in', 'heddle', get_option('datadir') / 'bash-completion/completions'],
  ['heddle.zsh.in', '_heddle', get_option('datadir') / 'zsh/site-functions'],
  ['heddle.fish.in', 'heddle.fish', get_option('datadir') / 'fish/vendor_completions.d'],
]
  manual_pages += custom_target(
    page[0],
    input: page[0],
    output: page[1],
    command: [find_program('python3'), files('fill.py'), list_options, '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: page[2],
  )
endforeach
