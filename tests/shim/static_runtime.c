// It has the real one's shape: hidden entry points at 16-byte boundaries, some shorter than a jump, with
// local helpers among them. Each returns a value of its own, so that the compiler merges none.
#include "tests/shim/static_runtime.h"

#include <dlfcn.h>
#include <stddef.h>

#define ENTRY_POINT(name, offset)       \
    int name(void);                     \
    int name(void) {                    \
        return NOT_REDIRECTED + offset; \
    }

ENTRY_POINT(__cudaRegisterFatBinary, 1)

__attribute__((noinline)) static int libcudart_static_start_driver(void) {
    int (*get_export_table)(const void **, const void *) =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetExportTable");
    const void *table;
    return NOT_REDIRECTED + get_export_table(&table, "0123456789abcdef");
}

int cudaRuntimeGetVersion(int *version) {
    *version = NOT_REDIRECTED;
    return 0;
}

int cudaGetDeviceCount(int *count) {
    *count = 0;
    return libcudart_static_start_driver();
}

#if STATIC_VERSION < 13
ENTRY_POINT(cudaThreadExit, 2)
#endif
#if STATIC_VERSION == 12
ENTRY_POINT(cudaGetDeviceProperties_v2, 3)
#endif
ENTRY_POINT(cudaGetExportTable, 4)

int cudaGetLastError(void) {
    return NOT_REDIRECTED + 6;
}

// Past the last entry point that Heddle knows, but still within the runtime.
int cudaFromANewerToolkit(void) {
    return NOT_REDIRECTED;
}

__attribute__((used)) static int libcudart_static_last(void) {
    return NOT_REDIRECTED + 5;
}
