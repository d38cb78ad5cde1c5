#include "libcuda_shim/common/error.h"

#include "libcuda_shim/common/call.h"

enum abi_error shim_error(enum gpgpu_status status) {
    switch (status) {
    case GPGPU_OK: return ABI_SUCCESS;
    case GPGPU_NOT_READY: return ABI_ERROR_NOT_READY;
    case GPGPU_INVALID_VALUE: return ABI_ERROR_INVALID_VALUE;
    case GPGPU_INVALID_HANDLE: return ABI_ERROR_INVALID_HANDLE;
    case GPGPU_INVALID_PITCH: return ABI_ERROR_INVALID_PITCH_VALUE;
    case GPGPU_INVALID_SHAPE: return ABI_ERROR_INVALID_CONFIGURATION;
    case GPGPU_INVALID_CLUSTER: return ABI_ERROR_INVALID_CLUSTER_SIZE;
    case GPGPU_GRID_TOO_LARGE: return ABI_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    case GPGPU_OUT_OF_MEMORY: return ABI_ERROR_OUT_OF_MEMORY;
    case GPGPU_NOT_FOUND: return ABI_ERROR_NOT_FOUND;
    case GPGPU_NOT_PERMITTED: return ABI_ERROR_NOT_PERMITTED;
    case GPGPU_NOT_SUPPORTED: return ABI_ERROR_NOT_SUPPORTED;
    case GPGPU_ALREADY_REGISTERED: return ABI_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    case GPGPU_NOT_REGISTERED: return ABI_ERROR_HOST_MEMORY_NOT_REGISTERED;
    case GPGPU_WRONG_PROCESS: return ABI_ERROR_INVALID_CONTEXT;
    case GPGPU_INVALID_IMAGE: return ABI_ERROR_INVALID_IMAGE;
    case GPGPU_NO_PTX: return ABI_ERROR_NO_BINARY_FOR_GPU;
    case GPGPU_INVALID_PTX: return ABI_ERROR_INVALID_PTX;
    case GPGPU_INVALID_OPTION: return ABI_ERROR_NOT_INITIALIZED;
    case GPGPU_SHUT_DOWN: return ABI_ERROR_DEINITIALIZED;
    case GPGPU_ILLEGAL_STATE: return ABI_ERROR_ILLEGAL_STATE;
    case GPGPU_LOSSY_QUERY: return ABI_ERROR_LOSSY_QUERY;
    case GPGPU_UPDATE_FAILED: return ABI_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    case GPGPU_CAPTURE_UNSUPPORTED: return ABI_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    case GPGPU_CAPTURE_INVALIDATED: return ABI_ERROR_STREAM_CAPTURE_INVALIDATED;
    case GPGPU_CAPTURE_MERGE: return ABI_ERROR_STREAM_CAPTURE_MERGE;
    case GPGPU_CAPTURE_UNMATCHED: return ABI_ERROR_STREAM_CAPTURE_UNMATCHED;
    case GPGPU_CAPTURE_UNJOINED: return ABI_ERROR_STREAM_CAPTURE_UNJOINED;
    case GPGPU_CAPTURE_ISOLATION: return ABI_ERROR_STREAM_CAPTURE_ISOLATION;
    case GPGPU_CAPTURE_IMPLICIT: return ABI_ERROR_STREAM_CAPTURE_IMPLICIT;
    case GPGPU_CAPTURE_WRONG_THREAD: return ABI_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    case GPGPU_CAPTURED_EVENT: return ABI_ERROR_CAPTURED_EVENT;
    case GPGPU_ILLEGAL_ADDRESS: return ABI_ERROR_ILLEGAL_ADDRESS;
    case GPGPU_MISALIGNED_ADDRESS: return ABI_ERROR_MISALIGNED_ADDRESS;
    case GPGPU_INVALID_SPACE: return ABI_ERROR_INVALID_ADDRESS_SPACE;
    case GPGPU_STACK_OVERFLOW: return ABI_ERROR_HARDWARE_STACK_ERROR;
    case GPGPU_INVALID_PC: return ABI_ERROR_INVALID_PC;
    case GPGPU_ILLEGAL_INSTRUCTION: return ABI_ERROR_ILLEGAL_INSTRUCTION;
    case GPGPU_ASSERT: return ABI_ERROR_ASSERT;
    case GPGPU_LAUNCH_TIMEOUT: return ABI_ERROR_LAUNCH_TIMEOUT;
    case GPGPU_LAUNCH_FAILED: return ABI_ERROR_LAUNCH_FAILED;
    }
    return ABI_ERROR_UNKNOWN;
}

enum abi_error shim_error_for_driver(enum abi_error error) {
    if (error == ABI_ERROR_INVALID_DEVICE_FUNCTION) return ABI_ERROR_INVALID_HANDLE;
    return shim_error_name(SHIM_DRIVER, error) ? error : ABI_ERROR_INVALID_VALUE;
}

struct description {
    unsigned apis;
    int error;
    const char *driver_name, *cudart_name, *text;
};

#define SHIM_BOTH (SHIM_DRIVER | SHIM_CUDART)
#define ABI_ERROR(apis, value, driver_name, cudart_name, text) \
    {SHIM_##apis, value, "CUDA_ERROR_" #driver_name, "cudaError" #cudart_name, text},

static const struct description descriptions[] = {
    {SHIM_BOTH, ABI_SUCCESS, "CUDA_SUCCESS", "cudaSuccess", "no error"},
#include "libcuda_shim/abi/errors.def"
};

static const struct description *describe(unsigned api, int error) {
    for (size_t i = 0; i < SHIM_COUNT(descriptions); i++)
        if (descriptions[i].error == error && descriptions[i].apis & api) return &descriptions[i];
    return NULL;
}

const char *shim_error_name(unsigned api, int error) {
    const struct description *description = describe(api, error);
    if (!description) return NULL;
    return api == SHIM_DRIVER ? description->driver_name : description->cudart_name;
}

const char *shim_error_text(unsigned api, int error) {
    const struct description *description = describe(api, error);
    return description ? description->text : NULL;
}
