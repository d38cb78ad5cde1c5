foreach name : ['METADATA', 'entry_points.txt']
  configure_file(input: name, output: name, copy: true, install_dir: shim_install_dir / 'python/heddle_numba-1.dist-info')
endforeach
