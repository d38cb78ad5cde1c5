# Copied, so that the build folder has the layout of an installation.
configure_file(input: 'heddle_numba.py', output: '@PLAINNAME@', copy: true, install_dir: shim_install_dir / 'python')
