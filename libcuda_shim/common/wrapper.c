#include "libcuda_shim/common/wrapper.h"

#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/process.h"
#include "runtime/message.h"
#include "runtime/module.h"

#include <dlfcn.h>
#include <string.h>

// The file that holds the wrapper, for messages.
static const char *owner_name(const struct abi_fatbin_wrapper *wrapper) {
    Dl_info info;
    if (!dladdr(wrapper, &info) || !info.dli_fname) return NULL;
    const char *slash = strrchr(info.dli_fname, '/');
    return slash ? slash + 1 : info.dli_fname;
}

// With -rdc=true the linked fatbin holds only machine code, and the PTX is in the parts.
static enum gpgpu_status register_parts(struct gpgpu_context *gpu, const struct abi_fatbin_wrapper *wrapper,
                                        uint64_t *module) {
    size_t count = 1;
    while (wrapper->parts[count])
        count++;
    return gpgpu_module_register(gpu, owner_name(wrapper), wrapper->parts, count, module);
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
