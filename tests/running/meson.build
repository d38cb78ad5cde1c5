running_client = executable(
  'client',
  'calls.c',
  'client.c',
  'kernels.c',
  'scenes.c',
  include_directories: root_include,
  link_with: [shim_fronts['libcuda.so.1'], shim_fronts['libcudart.so.13']],
  dependencies: [threads_dep, dl_dep],
)

scarcity_preload = shared_library(
  'scarcity',
  'scarcity.c',
  include_directories: root_include,
  dependencies: dl_dep,
  override_options: 'b_sanitize=none',
)

# For `./dev test-threads`. Without the sanitizer, tests/e2e/running.py runs the client.
if get_option('b_sanitize') == 'thread'
  add_test_setup('threads', env: {'TSAN_OPTIONS': 'halt_on_error=1 allocator_may_return_null=1'})
  foreach mode : ['run', 'check', 'profile']
    test(
      'many threads under ' + mode,
      running_client,
      args: ['crowd', '12', '10'],
      env: {'HEDDLE_MODE': mode, 'HEDDLE_DEVICES': '3', 'HEDDLE_THREADS': '4'},
      suite: 'threads',
      timeout: 600,
    )
  endforeach
endif
