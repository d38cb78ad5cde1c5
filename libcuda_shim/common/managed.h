// Advice, prefetches and the like for managed memory, for both APIs.
//
// Managed memory is always where every side needs it, so these move nothing. They check their arguments, and
// remember for each page what may be read back.
#pragma once

#include "libcuda_shim/common/batch.h"

// The older calls give a location as a device number, or as ABI_CPU_DEVICE.
struct abi_location shim_location_of(int device);

enum abi_error shim_managed_advise(const struct shim_call *call, uint64_t address, size_t size, int advice,
                                   struct abi_location location);
enum abi_error shim_managed_prefetch(const struct shim_call *call, uint64_t address, size_t size,
                                     struct abi_location location, unsigned flags, uint64_t stream);
enum abi_error shim_managed_attach(const struct shim_call *call, uint64_t stream, uint64_t address,
                                   size_t size, unsigned flags);

struct shim_ranges {
    const uint64_t *addresses;
    const size_t *sizes;
    size_t count;
};

enum abi_error shim_managed_prefetch_batch(const struct shim_call *call, struct shim_ranges ranges,
                                           const struct abi_location *locations, struct shim_runs runs,
                                           uint64_t flags, uint64_t stream);
// All that a discard does. The contents stay as they are, which is one of the things that a program may find.
enum abi_error shim_managed_check_batch(const struct shim_call *call, struct shim_ranges ranges,
                                        uint64_t flags, uint64_t stream);

enum abi_error shim_managed_attribute(const struct shim_call *call, int *values, size_t values_size,
                                      unsigned attribute, uint64_t address, size_t size);
enum abi_error shim_managed_attributes(const struct shim_call *call, int *const *values, const size_t *sizes,
                                       const unsigned *attributes, size_t count, uint64_t address,
                                       size_t size);
