// The driver API's hints for managed memory.
#include "libcuda_shim/common/managed.h"

SHIM_CALL_IN_STREAM(cuStreamAttachMemAsync, (uint64_t stream, uint64_t address, size_t size, unsigned flags),
                    shim_managed_attach(call, stream, address, size, flags));
SHIM_HINT(DRIVER, cuStreamAttachMemAsync, "");
SHIM_CALL(DRIVER, cuMemRangeGetAttribute, CONTEXT,
          (int *values, size_t values_size, unsigned attribute, uint64_t address, size_t size),
          shim_managed_attribute(call, values, values_size, attribute, address, size));
SHIM_CALL(DRIVER, cuMemRangeGetAttributes, CONTEXT,
          (int *const *values, const size_t *sizes, const unsigned *attributes, size_t count,
           uint64_t address, size_t size),
          shim_managed_attributes(call, values, sizes, attributes, count, address, size));

SHIM_CALL(DRIVER, cuMemAdvise, CONTEXT, (uint64_t address, size_t size, int advice, int device),
          shim_managed_advise(call, address, size, advice, shim_location_of(device)));
SHIM_CALL_IN_STREAM(cuMemPrefetchAsync, (uint64_t address, size_t size, int device, uint64_t stream),
                    shim_managed_prefetch(call, address, size, shim_location_of(device), 0, stream));
SHIM_CALL(DRIVER, cuMemAdvise_v2, CONTEXT,
          (uint64_t address, size_t size, int advice, struct abi_location location),
          shim_managed_advise(call, address, size, advice, location));
SHIM_HINT(DRIVER, cuMemAdvise_v2, "");
SHIM_CALL_IN_STREAM(cuMemPrefetchAsync_v2,
                    (uint64_t address, size_t size, struct abi_location location, unsigned flags,
                     uint64_t stream),
                    shim_managed_prefetch(call, address, size, location, flags, stream));
SHIM_HINT(DRIVER, cuMemPrefetchAsync_v2, "");

SHIM_CALL_IN_STREAM(cuMemPrefetchBatchAsync,
                    (const uint64_t *addresses, const size_t *sizes, size_t count,
                     const struct abi_location *locations, const size_t *starts, size_t location_count,
                     uint64_t flags, uint64_t stream),
                    shim_managed_prefetch_batch(call, (struct shim_ranges){addresses, sizes, count},
                                                locations, (struct shim_runs){starts, location_count}, flags,
                                                stream));
SHIM_HINT(DRIVER, cuMemPrefetchBatchAsync, "");
SHIM_CALL_IN_STREAM(cuMemDiscardAndPrefetchBatchAsync,
                    (const uint64_t *addresses, const size_t *sizes, size_t count,
                     const struct abi_location *locations, const size_t *starts, size_t location_count,
                     uint64_t flags, uint64_t stream),
                    shim_managed_prefetch_batch(call, (struct shim_ranges){addresses, sizes, count},
                                                locations, (struct shim_runs){starts, location_count}, flags,
                                                stream));
SHIM_HINT(DRIVER, cuMemDiscardAndPrefetchBatchAsync, "discarded memory keeps its contents");
SHIM_CALL_IN_STREAM(cuMemDiscardBatchAsync,
                    (const uint64_t *addresses, const size_t *sizes, size_t count, uint64_t flags,
                     uint64_t stream),
                    shim_managed_check_batch(call, (struct shim_ranges){addresses, sizes, count}, flags,
                                             stream));
SHIM_HINT(DRIVER, cuMemDiscardBatchAsync, "discarded memory keeps its contents");
