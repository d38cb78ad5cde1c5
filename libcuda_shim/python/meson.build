# Copied, so that the build folder has the layout of an installation.
foreach name : ['heddle_numba.py', 'heddle_numba.ptx']
  configure_file(input: name, output: name, copy: true, install_dir: shim_install_dir / 'python')
endforeach
