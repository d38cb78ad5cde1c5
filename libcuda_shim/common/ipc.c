#include "libcuda_shim/common/ipc.h"

#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/resource.h"
#include "runtime/event.h"
#include "runtime/memory/ipc.h"

#include <string.h>

typedef enum gpgpu_status exporter(struct gpgpu_context *context, uint64_t object,
                                   struct gpgpu_ticket *ticket);

static enum abi_error export(const struct shim_call *call, struct abi_opaque *handle, uint64_t object,
                             exporter *make_ticket) {
    struct gpgpu_ticket ticket;
    enum gpgpu_status status = handle ? make_ticket(call->gpu, object, &ticket) : GPGPU_INVALID_VALUE;
    if (status) return shim_error(status);
    *handle = (struct abi_opaque){0};
    memcpy(handle, &ticket, sizeof ticket);
    return ABI_SUCCESS;
}

static struct gpgpu_ticket ticket_in(const struct abi_opaque *handle) {
    struct gpgpu_ticket ticket;
    memcpy(&ticket, handle, sizeof ticket);
    return ticket;
}

enum abi_error shim_ipc_export_memory(const struct shim_call *call, struct abi_opaque *handle,
                                      uint64_t address) {
    return export(call, handle, address, gpgpu_ipc_export);
}

// The memory counts as the current device's, so it needs no peer access.
enum abi_error shim_ipc_open_memory(const struct shim_call *call, uint64_t *address,
                                    const struct abi_opaque *handle, unsigned flags) {
    if (!address || flags != ABI_IPC_LAZY_PEER_ACCESS) return ABI_ERROR_INVALID_VALUE;
    bool is_new;
    enum gpgpu_status status = gpgpu_ipc_open(call->gpu, call->device, ticket_in(handle), address, &is_new);
    return status || !is_new ? shim_error(status) : shim_resource_adopt(call, SHIM_RESOURCE_MEMORY, *address);
}

enum abi_error shim_ipc_close_memory(const struct shim_call *call, uint64_t address) {
    bool is_last;
    enum gpgpu_status status = gpgpu_ipc_close(call->gpu, address, &is_last);
    return status || !is_last ? shim_error(status)
                              : shim_resource_destroy(call, SHIM_RESOURCE_MEMORY, address);
}

enum abi_error shim_ipc_export_event(const struct shim_call *call, struct abi_opaque *handle,
                                     uint64_t event) {
    return export(call, handle, event, gpgpu_event_export);
}

enum abi_error shim_ipc_open_event(const struct shim_call *call, uint64_t *event,
                                   const struct abi_opaque *handle) {
    if (!event) return ABI_ERROR_INVALID_VALUE;
    struct gpgpu_ticket ticket = ticket_in(handle);
    enum gpgpu_status status = gpgpu_event_open_shared(call->gpu, &ticket, event);
    return status ? shim_error(status) : shim_resource_adopt(call, SHIM_RESOURCE_EVENT, *event);
}
