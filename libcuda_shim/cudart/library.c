// The runtime API's libraries and their kernels.
#include "libcuda_shim/common/library.h"

SHIM_CALL(CUDART, cudaLibraryLoadData, INIT,
          (uint64_t * library, const void *image, const unsigned *jit_keys, void **jit_values,
           unsigned jit_count, const unsigned *keys, void **values, unsigned count),
          shim_library_load(call, library, shim_code_in_memory(image),
                            (struct shim_jit_options){jit_count, jit_keys, jit_values},
                            (struct shim_jit_options){count, keys, values}));
SHIM_NOTE(CUDART, cudaLibraryLoadData, SHIM_LIBRARY_NOTE);
SHIM_CALL(CUDART, cudaLibraryLoadFromFile, INIT,
          (uint64_t * library, const char *path, const unsigned *jit_keys, void **jit_values,
           unsigned jit_count, const unsigned *keys, void **values, unsigned count),
          shim_library_load_file(call, library, path,
                                 (struct shim_jit_options){jit_count, jit_keys, jit_values},
                                 (struct shim_jit_options){count, keys, values}));
SHIM_NOTE(CUDART, cudaLibraryLoadFromFile, SHIM_LIBRARY_NOTE);
SHIM_CALL(CUDART, cudaLibraryUnload, INIT, (uint64_t library), shim_library_unload(call, library));
SHIM_CALL(CUDART, cudaLibraryGetKernel, INIT, (uint64_t * kernel, uint64_t library, const char *name),
          shim_library_kernel(call, kernel, library, name));
SHIM_CALL(CUDART, cudaLibraryGetKernelCount, INIT, (unsigned *count, uint64_t library),
          shim_library_kernel_count(call, count, library));
SHIM_CALL(CUDART, cudaLibraryEnumerateKernels, INIT, (uint64_t * kernels, unsigned room, uint64_t library),
          shim_library_kernels(call, kernels, room, library));
SHIM_CALL(CUDART, cudaLibraryGetGlobal, CONTEXT,
          (uint64_t * address, size_t *size, uint64_t library, const char *name),
          shim_library_global(call, address, size, library, name));
SHIM_CALL(CUDART, cudaLibraryGetManaged, INIT,
          (uint64_t * address, size_t *size, uint64_t library, const char *name),
          shim_library_managed(call, address, size, library, name));
SHIM_CALL(CUDART, cudaLibraryGetUnifiedFunction, INIT, (void **function, uint64_t library, const char *name),
          shim_library_unified_function(call, function, library, name));
SHIM_NOTE(CUDART, cudaLibraryGetUnifiedFunction,
          "finds none, as the device has no unified function pointers");
SHIM_CALL(CUDART, cudaKernelSetAttributeForDevice, INIT,
          (uint64_t kernel, int attribute, int value, int device),
          shim_kernel_set_attribute(call, kernel, attribute, value, device));
