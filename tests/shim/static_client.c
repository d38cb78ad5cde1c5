#include "tests/shim/static_runtime.h"

static int version_in_constructor;

__attribute__((constructor)) static void construct(void) {
    cudaRuntimeGetVersion(&version_in_constructor);
}

// The program's own, whatever its name suggests. It is called through a pointer so that it is not inlined.
static int cudaCheck(void) {
    return 42;
}
static int (*volatile own_function)(void) = cudaCheck;

struct static_report static_client(void) {
    int count;
    int device_count_result = cudaGetDeviceCount(&count);
    return (struct static_report){version_in_constructor, device_count_result, cudaFromANewerToolkit(),
                                  own_function()};
}
