#include "libcuda_shim/common/managed.h"

#include "libcuda_shim/common/device.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/memo.h"
#include "libcuda_shim/common/process.h"
#include "libcuda_shim/common/stream.h"
#include "runtime/graph/stream_capture.h"
#include "runtime/memory.h"

enum { PAGE_SIZE = 4096, HOST_BIT = GPGPU_MOST_DEVICES };

// A location of type 0 is none.
struct page {
    struct abi_location preferred, prefetched;
    uint32_t accessed_by; // a bit for each device, and HOST_BIT
    bool is_read_mostly;
};

// Some of the pages of one allocation.
struct span {
    struct shim_memo_key key;
    size_t first, end, page_count;
};

static bool find_span(const struct shim_call *call, uint64_t address, size_t size, struct span *span) {
    struct gpgpu_allocation whole;
    if (size == 0 || !gpgpu_memory_find(call->gpu, address, &whole) || whole.kind != GPGPU_MEMORY_MANAGED ||
        size > whole.size - (address - whole.address))
        return false;
    uint64_t base = whole.address / PAGE_SIZE;
    *span = (struct span){.key = {SHIM_MEMO_ADVICE, whole.address, whole.id},
                          .first = address / PAGE_SIZE - base,
                          .end = (address + size - 1) / PAGE_SIZE - base + 1,
                          .page_count = (whole.address + whole.size - 1) / PAGE_SIZE - base + 1};
    return true;
}

struct abi_location shim_location_of(int device) {
    if (device == ABI_CPU_DEVICE) return (struct abi_location){ABI_LOCATION_HOST, 0};
    return (struct abi_location){ABI_LOCATION_DEVICE, device};
}

static int device_of(struct abi_location location) {
    if (location.type == ABI_LOCATION_DEVICE) return location.id;
    return location.type ? ABI_CPU_DEVICE : ABI_NO_DEVICE;
}

// Checks a location, and gives it the form in which it is read back. The host counts as one NUMA node.
static enum abi_error settle(struct abi_location *location) {
    switch (location->type) {
    case ABI_LOCATION_DEVICE: return shim_check_device(location->id);
    case ABI_LOCATION_NUMA_NODE: return location->id == 0 ? ABI_SUCCESS : ABI_ERROR_INVALID_VALUE;
    case ABI_LOCATION_HOST: location->id = ABI_CPU_DEVICE; return ABI_SUCCESS;
    case ABI_LOCATION_CURRENT_NUMA_NODE: location->id = 0; return ABI_SUCCESS;
    default: return ABI_ERROR_INVALID_VALUE;
    }
}

static uint32_t bit_of(struct abi_location processor) {
    return 1U << (processor.type == ABI_LOCATION_DEVICE ? processor.id : HOST_BIT);
}

// Beside the kinds of advice.
enum { PREFETCH = 0 };

static enum abi_error remember(struct span span, int advice, struct abi_location location) {
    struct page *pages = shim_memo_lock(span.key, span.page_count * sizeof *pages);
    for (size_t i = span.first; pages && i < span.end; i++) {
        switch (advice) {
        case ABI_ADVISE_SET_READ_MOSTLY: pages[i].is_read_mostly = true; break;
        case ABI_ADVISE_UNSET_READ_MOSTLY: pages[i].is_read_mostly = false; break;
        case ABI_ADVISE_SET_LOCATION: pages[i].preferred = location; break;
        case ABI_ADVISE_UNSET_LOCATION: pages[i].preferred = (struct abi_location){0}; break;
        case ABI_ADVISE_SET_ACCESSED_BY: pages[i].accessed_by |= bit_of(location); break;
        case ABI_ADVISE_UNSET_ACCESSED_BY: pages[i].accessed_by &= ~bit_of(location); break;
        default: pages[i].prefetched = location;
        }
    }
    shim_process_unlock();
    return pages ? ABI_SUCCESS : ABI_ERROR_OUT_OF_MEMORY;
}

enum abi_error shim_managed_advise(const struct shim_call *call, uint64_t address, size_t size, int advice,
                                   struct abi_location location) {
    struct span span;
    if (advice < ABI_ADVISE_SET_READ_MOSTLY || advice > ABI_ADVISE_UNSET_ACCESSED_BY ||
        !find_span(call, address, size, &span))
        return ABI_ERROR_INVALID_VALUE;
    bool names_processor = advice >= ABI_ADVISE_SET_ACCESSED_BY;
    if (names_processor && location.type != ABI_LOCATION_DEVICE && location.type != ABI_LOCATION_HOST)
        return ABI_ERROR_INVALID_VALUE;
    bool uses_location = names_processor || advice == ABI_ADVISE_SET_LOCATION;
    if (!location.type || (uses_location && settle(&location))) return ABI_ERROR_INVALID_VALUE;
    if (location.type == ABI_LOCATION_NUMA_NODE || location.type == ABI_LOCATION_CURRENT_NUMA_NODE)
        location = (struct abi_location){ABI_LOCATION_HOST, ABI_CPU_DEVICE};
    enum abi_error error = shim_error(gpgpu_stream_capture_check_unsafe(call->gpu));
    return error ? error : remember(span, advice, location);
}

static enum abi_error prefetch(const struct shim_call *call, uint64_t address, size_t size,
                               struct abi_location location) {
    struct span span;
    enum abi_error error =
        find_span(call, address, size, &span) ? settle(&location) : ABI_ERROR_INVALID_VALUE;
    return error ? error : remember(span, PREFETCH, location);
}

enum abi_error shim_managed_prefetch(const struct shim_call *call, uint64_t address, size_t size,
                                     struct abi_location location, unsigned flags, uint64_t stream) {
    enum abi_error error = flags ? ABI_ERROR_INVALID_VALUE : shim_stream_check_uncaptured(call, stream);
    return error ? error : prefetch(call, address, size, location);
}

enum abi_error shim_managed_attach(const struct shim_call *call, uint64_t stream, uint64_t address,
                                   size_t size, unsigned flags) {
    struct gpgpu_allocation allocation;
    if (!gpgpu_memory_find(call->gpu, address, &allocation) || allocation.kind != GPGPU_MEMORY_MANAGED ||
        address != allocation.address || (size != 0 && size != allocation.size))
        return ABI_ERROR_INVALID_VALUE;
    bool to_one_stream =
        flags == ABI_ATTACH_SINGLE && shim_stream(call, stream) != gpgpu_legacy_stream(call->device);
    if (flags != ABI_ATTACH_GLOBAL && flags != ABI_ATTACH_HOST && !to_one_stream)
        return ABI_ERROR_INVALID_VALUE;
    enum abi_error error = shim_stream_check_uncaptured(call, stream);
    return error ? error : shim_error(gpgpu_stream_capture_check_unsafe(call->gpu));
}

enum abi_error shim_managed_check_batch(const struct shim_call *call, struct shim_ranges ranges,
                                        uint64_t flags, uint64_t stream) {
    if (!ranges.addresses || !ranges.sizes || ranges.count == 0 || flags != 0) return ABI_ERROR_INVALID_VALUE;
    struct span span;
    for (size_t i = 0; i < ranges.count; i++)
        if (!find_span(call, ranges.addresses[i], ranges.sizes[i], &span)) return ABI_ERROR_INVALID_VALUE;
    enum abi_error error = shim_batch_check_stream(call, stream);
    return error ? error : shim_stream_check_uncaptured(call, stream);
}

enum abi_error shim_managed_prefetch_batch(const struct shim_call *call, struct shim_ranges ranges,
                                           const struct abi_location *locations, struct shim_runs runs,
                                           uint64_t flags, uint64_t stream) {
    if (!locations || !shim_runs_are_valid(runs, ranges.count)) return ABI_ERROR_INVALID_VALUE;
    enum abi_error error = shim_managed_check_batch(call, ranges, flags, stream);
    for (size_t run = 0; run < runs.count && !error; run++) {
        struct abi_location location = locations[run];
        if (settle(&location)) error = ABI_ERROR_INVALID_VALUE;
    }
    for (size_t i = 0, run = 0; i < ranges.count && !error; i++) {
        run = shim_runs_advance(runs, run, i);
        error = prefetch(call, ranges.addresses[i], ranges.sizes[i], locations[run]);
    }
    return error;
}

static void keep_if_same(struct abi_location *common, struct abi_location other) {
    if (common->type != other.type || common->id != other.id) *common = (struct abi_location){0};
}

// What holds for every page.
static struct page summarise(struct span span) {
    const struct page *pages = shim_memo_lock(span.key, 0);
    struct page common = pages ? pages[span.first] : (struct page){0};
    for (size_t i = span.first; pages && i < span.end; i++) {
        keep_if_same(&common.preferred, pages[i].preferred);
        keep_if_same(&common.prefetched, pages[i].prefetched);
        common.accessed_by &= pages[i].accessed_by;
        common.is_read_mostly &= pages[i].is_read_mostly;
    }
    shim_process_unlock();
    return common;
}

static void list_processors(uint32_t bits, int *values, size_t count) {
    for (size_t i = 0; i < count; i++, bits &= bits - 1) {
        int bit = bits ? __builtin_ctz(bits) : ABI_NO_DEVICE;
        values[i] = bit == HOST_BIT ? ABI_CPU_DEVICE : bit;
    }
}

static int id_of(struct abi_location location) {
    return location.type ? location.id : ABI_NO_DEVICE;
}

enum abi_error shim_managed_attribute(const struct shim_call *call, int *values, size_t values_size,
                                      unsigned attribute, uint64_t address, size_t size) {
    struct span span;
    size_t count = values_size / sizeof *values;
    if (!values || count == 0 || values_size % sizeof *values != 0 ||
        (count > 1 && attribute != ABI_RANGE_ACCESSED_BY) || !find_span(call, address, size, &span))
        return ABI_ERROR_INVALID_VALUE;
    struct page common = summarise(span);
    switch (attribute) {
    case ABI_RANGE_READ_MOSTLY: *values = common.is_read_mostly; break;
    case ABI_RANGE_ACCESSED_BY: list_processors(common.accessed_by, values, count); break;
    case ABI_RANGE_PREFERRED: *values = device_of(common.preferred); break;
    case ABI_RANGE_PREFERRED_TYPE: *values = common.preferred.type; break;
    case ABI_RANGE_PREFERRED_ID: *values = id_of(common.preferred); break;
    case ABI_RANGE_PREFETCHED: *values = device_of(common.prefetched); break;
    case ABI_RANGE_PREFETCHED_TYPE: *values = common.prefetched.type; break;
    case ABI_RANGE_PREFETCHED_ID: *values = id_of(common.prefetched); break;
    default: return ABI_ERROR_INVALID_VALUE;
    }
    return ABI_SUCCESS;
}

enum abi_error shim_managed_attributes(const struct shim_call *call, int *const *values, const size_t *sizes,
                                       const unsigned *attributes, size_t count, uint64_t address,
                                       size_t size) {
    if (!values || !sizes || !attributes || count == 0) return ABI_ERROR_INVALID_VALUE;
    enum abi_error error = ABI_SUCCESS;
    for (size_t i = 0; i < count && !error; i++)
        error = shim_managed_attribute(call, values[i], sizes[i], attributes[i], address, size);
    return error;
}
