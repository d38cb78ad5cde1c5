#include "tests/shim/static_runtime.h"

static int version_in_constructor;

__attribute__((constructor)) static void construct(void) {
    cudaRuntimeGetVersion(&version_in_constructor);
}

// The program's own, though Heddle knows the name. It is called through a pointer so that it is not inlined.
static int cudaStreamGetCaptureInfo_v2(void) {
    return 42;
}
static int (*volatile own_function)(void) = cudaStreamGetCaptureInfo_v2;

struct static_report static_client(void) {
    int count;
    int device_count_result = cudaGetDeviceCount(&count), newer_result = cudaFromANewerToolkit();
    return (struct static_report){version_in_constructor, device_count_result, newer_result, own_function(),
                                  cudaGetLastError()};
}
