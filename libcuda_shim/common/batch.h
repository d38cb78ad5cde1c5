// Batches of copies, for both APIs. A batch is checked as a whole before any of it is queued.
#pragma once

#include "libcuda_shim/abi/streams.h"
#include "libcuda_shim/common/call.h"

// Which items of a batch each of its settings is for: from its own start to the next one's.
struct shim_runs {
    const size_t *starts;
    size_t count;
};

bool shim_runs_are_valid(struct shim_runs runs, size_t item_count);
// The setting for an item, given the one for the item before.
static inline size_t shim_runs_advance(struct shim_runs runs, size_t run, size_t item) {
    return run + 1 < runs.count && runs.starts[run + 1] == item ? run + 1 : run;
}

// The legacy stream takes no batches.
enum abi_error shim_batch_check_stream(const struct shim_call *call, uint64_t stream);

struct shim_copy_batch {
    const uint64_t *destinations, *sources;
    const size_t *sizes;
    size_t count;
    const struct abi_copy_attributes *attributes;
    struct shim_runs runs;
};

// `failed` may be NULL. It gets the index of the copy that was refused, or SIZE_MAX.
enum abi_error shim_copy_batch(const struct shim_call *call, struct shim_copy_batch batch, size_t *failed,
                               uint64_t stream);
enum abi_error shim_copy_boxes(const struct shim_call *call, const struct abi_batched_box *boxes,
                               size_t count, size_t *failed, uint64_t flags, uint64_t stream);
