#include "libcuda_shim/common/wrapper.h"

#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/process.h"
#include "runtime/message.h"
#include "runtime/module.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// The file that holds the wrapper, for messages.
static const char *owner_name(const struct abi_fatbin_wrapper *wrapper) {
    Dl_info info;
    if (!dladdr(wrapper, &info) || !info.dli_fname) return NULL;
    const char *slash = strrchr(info.dli_fname, '/');
    return slash ? slash + 1 : info.dli_fname;
}

static bool is_device_runtime(const void *fatbin) {
    struct ptx_image image = {0};
    struct ptx_diagnostics ignored = {0};
    bool found =
        ptx_image_read(&image, fatbin, PTX_UNKNOWN_SIZE, &ignored) && ptx_image_is_device_runtime(&image);
    ptx_image_free(&image);
    ptx_diagnostics_free(&ignored);
    return found;
}

// With -rdc=true the linked fatbin holds only machine code, and the PTX is in the parts.
static enum gpgpu_status register_parts(struct gpgpu_context *gpu, const struct abi_fatbin_wrapper *wrapper,
                                        uint64_t *module) {
    size_t count = 1;
    while (wrapper->parts[count])
        count++;
    const void **parts = malloc(count * sizeof *parts);
    if (!parts) return GPGPU_OUT_OF_MEMORY;
    memcpy(parts, wrapper->parts, count * sizeof *parts);

    // Libraries are linked last, so a search from the end seldom unpacks anything else.
    for (size_t i = count; count > 1 && i-- > 0;) {
        if (!is_device_runtime(parts[i])) continue;
        count--;
        memmove(&parts[i], &parts[i + 1], (count - i) * sizeof *parts);
        break;
    }
    enum gpgpu_status status = gpgpu_module_register(gpu, owner_name(wrapper), parts, count, module);
    free(parts);
    return status;
}

enum abi_error shim_wrapper_register(const struct abi_fatbin_wrapper *wrapper, uint64_t *module) {
    struct gpgpu_context *gpu = shim_process_prepare();
    if (!gpu) return ABI_ERROR_NOT_INITIALIZED;
    int version = wrapper && wrapper->magic == ABI_WRAPPER_MAGIC ? wrapper->version : 0;
    if (version == ABI_WRAPPER_WHOLE && wrapper->fatbin)
        return shim_error(gpgpu_module_register(gpu, owner_name(wrapper), &wrapper->fatbin, 1, module));
    if (version == ABI_WRAPPER_LINKED && wrapper->parts && wrapper->parts[0])
        return shim_error(register_parts(gpu, wrapper, module));
    gpgpu_message("error: the program registered device code in a form that Heddle does not know");
    return ABI_ERROR_INVALID_IMAGE;
}
