// IPC handles of memory and events, for both APIs. The current context owns what is opened.
#pragma once

#include "libcuda_shim/abi/pools.h"
#include "libcuda_shim/common/call.h"

enum abi_error shim_ipc_export_memory(const struct shim_call *call, struct abi_opaque *handle,
                                      uint64_t address);
enum abi_error shim_ipc_open_memory(const struct shim_call *call, uint64_t *address,
                                    const struct abi_opaque *handle, unsigned flags);
enum abi_error shim_ipc_close_memory(const struct shim_call *call, uint64_t address);

enum abi_error shim_ipc_export_event(const struct shim_call *call, struct abi_opaque *handle, uint64_t event);
enum abi_error shim_ipc_open_event(const struct shim_call *call, uint64_t *event,
                                   const struct abi_opaque *handle);
