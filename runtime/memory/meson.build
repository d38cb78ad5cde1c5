memory_sources = files(
  'ipc.c',
  'ipc_event.c',
  'pieces.c',
  'pools.c',
  'pools_graph.c',
  'pools_order.c',
  'pools_sharing.c',
  'shared_file.c',
  'virtual.c',
)
