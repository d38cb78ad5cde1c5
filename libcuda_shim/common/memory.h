// Allocation and registration, for both APIs. The current context owns what is made.
#pragma once

#include "libcuda_shim/common/call.h"
#include "runtime/memory.h"

// A size of 0 gives the address 0.
enum abi_error shim_allocate_device(const struct shim_call *call, uint64_t *address, size_t size);
enum abi_error shim_allocate_host(const struct shim_call *call, uint64_t *address, size_t size,
                                  unsigned flags);
enum abi_error shim_allocate_managed(const struct shim_call *call, uint64_t *address, size_t size,
                                     unsigned flags);
enum abi_error shim_allocate_pitched(const struct shim_call *call, uint64_t *address, size_t *pitch,
                                     size_t width, size_t rows);
// Device or managed memory.
enum abi_error shim_free_device(const struct shim_call *call, uint64_t address);
enum abi_error shim_free_host(const struct shim_call *call, uint64_t address);

enum abi_error shim_host_register(const struct shim_call *call, uint64_t address, size_t size,
                                  unsigned flags);
enum abi_error shim_host_unregister(const struct shim_call *call, uint64_t address);
enum abi_error shim_host_device_pointer(const struct shim_call *call, uint64_t *device, uint64_t host,
                                        unsigned flags);
enum abi_error shim_host_flags(const struct shim_call *call, unsigned *flags, uint64_t host);

// What the program may be told of an address. `access` is that of the current device, as ABI_ACCESS flags.
bool shim_pointer_find(const struct shim_call *call, uint64_t address, struct gpgpu_allocation *allocation,
                       unsigned *access);

// Either pointer may be NULL.
enum abi_error shim_memory_usage(const struct shim_call *call, size_t *available, size_t *total);
