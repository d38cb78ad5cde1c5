// The runtime API's hints for managed memory.
#include "libcuda_shim/common/managed.h"

SHIM_STREAM_CALL(CUDART, cudaStreamAttachMemAsync, PTSZ,
                 (uint64_t stream, uint64_t address, size_t size, unsigned flags),
                 shim_managed_attach(call, stream, address, size, flags));
SHIM_HINT(CUDART, cudaStreamAttachMemAsync, "");
SHIM_CALL(CUDART, cudaMemRangeGetAttribute, CONTEXT,
          (int *values, size_t values_size, unsigned attribute, uint64_t address, size_t size),
          shim_managed_attribute(call, values, values_size, attribute, address, size));
SHIM_CALL(CUDART, cudaMemRangeGetAttributes, CONTEXT,
          (int *const *values, const size_t *sizes, const unsigned *attributes, size_t count,
           uint64_t address, size_t size),
          shim_managed_attributes(call, values, sizes, attributes, count, address, size));

// CUDA 13 gave the plain names to what CUDA 12 calls _v2.
SHIM_CALL(CUDART12, cudaMemAdvise, CONTEXT, (uint64_t address, size_t size, int advice, int device),
          shim_managed_advise(call, address, size, advice, shim_location_of(device)));
SHIM_STREAM_CALL(CUDART12, cudaMemPrefetchAsync, PTSZ,
                 (uint64_t address, size_t size, int device, uint64_t stream),
                 shim_managed_prefetch(call, address, size, shim_location_of(device), 0, stream));
SHIM_CALL(CUDART12, cudaMemAdvise_v2, CONTEXT,
          (uint64_t address, size_t size, int advice, struct abi_location location),
          shim_managed_advise(call, address, size, advice, location));
SHIM_HINT(CUDART12, cudaMemAdvise_v2, "");
SHIM_STREAM_CALL(CUDART12, cudaMemPrefetchAsync_v2, PTSZ,
                 (uint64_t address, size_t size, struct abi_location location, unsigned flags,
                  uint64_t stream),
                 shim_managed_prefetch(call, address, size, location, flags, stream));
SHIM_HINT(CUDART12, cudaMemPrefetchAsync_v2, "");
SHIM_CALL(CUDART13, cudaMemAdvise, CONTEXT,
          (uint64_t address, size_t size, int advice, struct abi_location location),
          shim_managed_advise(call, address, size, advice, location));
SHIM_HINT(CUDART13, cudaMemAdvise, "");
SHIM_STREAM_CALL(CUDART13, cudaMemPrefetchAsync, PTSZ,
                 (uint64_t address, size_t size, struct abi_location location, unsigned flags,
                  uint64_t stream),
                 shim_managed_prefetch(call, address, size, location, flags, stream));
SHIM_HINT(CUDART13, cudaMemPrefetchAsync, "");

SHIM_STREAM_CALL(CUDART13, cudaMemPrefetchBatchAsync, PTSZ,
                 (const uint64_t *addresses, const size_t *sizes, size_t count,
                  const struct abi_location *locations, const size_t *starts, size_t location_count,
                  uint64_t flags, uint64_t stream),
                 shim_managed_prefetch_batch(call, (struct shim_ranges){addresses, sizes, count}, locations,
                                             (struct shim_runs){starts, location_count}, flags, stream));
SHIM_HINT(CUDART13, cudaMemPrefetchBatchAsync, "");
SHIM_STREAM_CALL(CUDART13, cudaMemDiscardAndPrefetchBatchAsync, PTSZ,
                 (const uint64_t *addresses, const size_t *sizes, size_t count,
                  const struct abi_location *locations, const size_t *starts, size_t location_count,
                  uint64_t flags, uint64_t stream),
                 shim_managed_prefetch_batch(call, (struct shim_ranges){addresses, sizes, count}, locations,
                                             (struct shim_runs){starts, location_count}, flags, stream));
SHIM_HINT(CUDART13, cudaMemDiscardAndPrefetchBatchAsync, "discarded memory keeps its contents");
SHIM_STREAM_CALL(CUDART13, cudaMemDiscardBatchAsync, PTSZ,
                 (const uint64_t *addresses, const size_t *sizes, size_t count, uint64_t flags,
                  uint64_t stream),
                 shim_managed_check_batch(call, (struct shim_ranges){addresses, sizes, count}, flags,
                                          stream));
SHIM_HINT(CUDART13, cudaMemDiscardBatchAsync, "discarded memory keeps its contents");
