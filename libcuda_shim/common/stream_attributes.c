#include "libcuda_shim/common/stream_attributes.h"

#include "libcuda_shim/common/device.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/memo.h"
#include "libcuda_shim/common/process.h"
#include "libcuda_shim/common/stream.h"

// All but the priority, which the runtime keeps.
struct attributes {
    struct abi_access_policy access_policy;
    struct abi_domain_map domain_map;
    int synchronization, domain;
};

struct stream {
    struct shim_memo_key key;
    struct gpgpu_stream_attributes own;
    struct attributes attributes;
};

static enum abi_error load(const struct shim_call *call, uint64_t given, struct stream *stream) {
    uint64_t handle = shim_stream(call, given);
    enum abi_error error = shim_error(gpgpu_stream_attributes(call->gpu, handle, &stream->own));
    if (error) return error;
    // Every thread's own stream has the same handle.
    stream->key = (struct shim_memo_key){
        SHIM_MEMO_STREAM, handle == given && given > ABI_STREAM_PER_THREAD ? handle : stream->own.id,
        stream->own.id};
    const struct attributes *kept = shim_memo_lock(stream->key, 0);
    stream->attributes = kept ? *kept : (struct attributes){.synchronization = ABI_SYNCHRONIZE_AUTO};
    shim_process_unlock();
    return ABI_SUCCESS;
}

static enum abi_error store(struct shim_memo_key key, struct attributes attributes) {
    struct attributes *kept = shim_memo_lock(key, sizeof *kept);
    if (kept) *kept = attributes;
    shim_process_unlock();
    return kept ? ABI_SUCCESS : ABI_ERROR_OUT_OF_MEMORY;
}

enum abi_error shim_stream_attribute(const struct shim_call *call, uint64_t stream, unsigned attribute,
                                     union abi_stream_attribute *value) {
    struct stream found;
    enum abi_error error = value ? load(call, stream, &found) : ABI_ERROR_INVALID_VALUE;
    if (error) return error;
    switch (attribute) {
    case ABI_LAUNCH_ACCESS_POLICY: value->access_policy = found.attributes.access_policy; break;
    case ABI_LAUNCH_SYNCHRONIZATION_POLICY: value->number = found.attributes.synchronization; break;
    case ABI_LAUNCH_PRIORITY: value->number = found.own.priority; break;
    case ABI_LAUNCH_SYNC_DOMAIN_MAP: value->domain_map = found.attributes.domain_map; break;
    case ABI_LAUNCH_SYNC_DOMAIN: value->number = found.attributes.domain; break;
    default: return ABI_ERROR_INVALID_VALUE;
    }
    return ABI_SUCCESS;
}

static bool is_valid_policy(const struct shim_call *call, struct abi_access_policy policy) {
    size_t largest = shim_attribute_value(call, (int)call->device, ABI_DEVICE_MAX_ACCESS_POLICY_WINDOW_SIZE);
    return policy.size <= largest && policy.hit_ratio >= 0 && policy.hit_ratio <= 1 &&
           policy.on_hit <= ABI_PROPERTY_PERSISTING && policy.on_miss < ABI_PROPERTY_PERSISTING;
}

// False for a value that the attribute cannot have.
static bool change(const struct shim_call *call, struct attributes *attributes, unsigned attribute,
                   const union abi_stream_attribute *value) {
    int domain_count = shim_attribute_value(call, (int)call->device, ABI_DEVICE_MEM_SYNC_DOMAIN_COUNT);
    switch (attribute) {
    case ABI_LAUNCH_ACCESS_POLICY:
        attributes->access_policy = value->access_policy;
        return is_valid_policy(call, value->access_policy);
    case ABI_LAUNCH_SYNCHRONIZATION_POLICY:
        attributes->synchronization = value->number;
        return value->number >= ABI_SYNCHRONIZE_AUTO && value->number <= ABI_SYNCHRONIZE_LAST;
    case ABI_LAUNCH_SYNC_DOMAIN_MAP:
        attributes->domain_map = value->domain_map;
        return value->domain_map.local < domain_count && value->domain_map.remote < domain_count;
    case ABI_LAUNCH_SYNC_DOMAIN:
        attributes->domain = value->number;
        return value->number >= 0 && value->number <= ABI_SYNC_DOMAIN_LAST;
    default: return false;
    }
}

enum abi_error shim_stream_set_attribute(const struct shim_call *call, uint64_t stream, unsigned attribute,
                                         const union abi_stream_attribute *value) {
    struct stream found;
    enum abi_error error = value ? load(call, stream, &found) : ABI_ERROR_INVALID_VALUE;
    if (error) return error;
    if (attribute == ABI_LAUNCH_PRIORITY)
        return shim_error(gpgpu_stream_set_priority(call->gpu, shim_stream(call, stream), value->number));
    if (!change(call, &found.attributes, attribute, value)) return ABI_ERROR_INVALID_VALUE;
    return store(found.key, found.attributes);
}

enum abi_error shim_stream_copy_attributes(const struct shim_call *call, uint64_t destination,
                                           uint64_t source) {
    struct stream to, from;
    enum abi_error error = load(call, destination, &to);
    if (!error) error = load(call, source, &from);
    if (error) return error;
    if (to.own.device != from.own.device) return ABI_ERROR_INVALID_VALUE;
    error =
        shim_error(gpgpu_stream_set_priority(call->gpu, shim_stream(call, destination), from.own.priority));
    return error ? error : store(to.key, from.attributes);
}
