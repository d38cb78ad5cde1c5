#include "libcuda_shim/common/vocabulary.h"

#include "libcuda_shim/common/device.h"
#include "runtime/child/convention.h"

#include <assert.h>

#define SAME_ERROR(name, value, suffix) static_assert(ABI_ERROR_##name == (value), #name);
#define SAME_CONSTANT(name, value) static_assert(ABI_##name == (value), #name);
#define SAME_PLACE(ours, theirs, member) \
    static_assert(offsetof(struct ours, member) == offsetof(struct theirs, member), #member)

CHILD_ERRORS(SAME_ERROR)
CHILD_CONSTANTS(SAME_CONSTANT)
SAME_PLACE(abi_cudart_copy_3d, child_copy_3d, source.pointer.height);
SAME_PLACE(abi_cudart_copy_3d, child_copy_3d, destination.position);
SAME_PLACE(abi_cudart_copy_3d, child_copy_3d, kind);
SAME_PLACE(abi_function_attributes, child_kernel_attributes, registers);
SAME_PLACE(abi_function_attributes, child_kernel_attributes, binary_version);

#define ROW_BOTH(value, name, text) {value, "cudaError" #name, text},
#define ROW_CUDART ROW_BOTH
#define ROW_DRIVER(value, name, text)
#define ABI_ERROR(apis, value, driver_name, cudart_name, text) ROW_##apis(value, cudart_name, text)

static const struct child_error_words errors[] = {
#include "libcuda_shim/abi/errors.def"
};

static bool find_attribute(struct gpgpu_context *gpu, int device, int attribute, int *value) {
    return !shim_device_attribute(&(struct shim_call){.gpu = gpu}, value, attribute, device);
}

const struct child_vocabulary shim_vocabulary = {errors, SHIM_COUNT(errors), find_attribute};
