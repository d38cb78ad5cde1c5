// The driver API's modules.
#include "runtime/module.h"
#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/resource.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// `log` is as for gpgpu_module_load.
static enum abi_error load(const struct shim_call *call, uint64_t *module, const char *name,
                           const void *image, size_t size, char **log) {
    if (!module || !image) return ABI_ERROR_INVALID_VALUE;
    enum gpgpu_status status = gpgpu_module_load(call->gpu, call->device, name, image, size, module, log);
    return status ? shim_error(status) : shim_resource_adopt(call, SHIM_RESOURCE_MODULE, *module);
}

// An image in memory may come in nvcc's wrapper.
static enum abi_error load_data(const struct shim_call *call, uint64_t *module, const void *image,
                                char **log) {
    // The magic has no zero byte, so strncmp compares all of it, yet stops at the end of a shorter text.
    static const int magic = ABI_WRAPPER_MAGIC;
    if (image && strncmp(image, (const char *)&magic, sizeof magic) == 0)
        image = ((const struct abi_fatbin_wrapper *)image)->fatbin;
    return load(call, module, NULL, image, PTX_UNKNOWN_SIZE, log);
}

// The file's bytes and then a NUL, for the caller to free; NULL with errno set on failure.
static char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rbe");
    if (!file) return NULL;
    char *bytes = NULL, piece[BUFSIZ];
    FILE *copy = open_memstream(&bytes, size);
    bool copied = copy != NULL;
    for (size_t count; copied && (count = fread(piece, 1, sizeof piece, file)) > 0;)
        copied = fwrite(piece, 1, count, copy) == count;
    int reason = errno;
    copied &= !ferror(file);
    fclose(file);
    if (copy) copied &= fclose(copy) == 0;
    if (copied) return bytes;
    free(bytes);
    errno = reason;
    return NULL;
}

static enum abi_error load_file(const struct shim_call *call, uint64_t *module, const char *path) {
    if (!module || !path) return ABI_ERROR_INVALID_VALUE;
    size_t size = 0;
    char *bytes = read_file(path, &size);
    if (!bytes) return errno == ENOMEM ? ABI_ERROR_OUT_OF_MEMORY : ABI_ERROR_FILE_NOT_FOUND;
    enum abi_error error = load(call, module, path, bytes, size, NULL);
    free(bytes);
    return error;
}

// Each value is the size of a pointer, and holds a number or a pointer according to its key.
struct options {
    unsigned count;
    const unsigned *keys;
    void **values;
};

static void **find_option(struct options options, unsigned key) {
    for (unsigned i = 0; i < options.count; i++)
        if (options.keys[i] == key) return &options.values[i];
    return NULL;
}

static unsigned option_number(void *const *value) {
    return value ? (unsigned)(uintptr_t)*value : 0;
}

// All the other options steer the making of machine code, and so have no effect.
static enum abi_error check_options(struct options options) {
    if (options.count > 0 && (!options.keys || !options.values)) return ABI_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < options.count; i++)
        if (options.keys[i] > ABI_JIT_LAST) return ABI_ERROR_INVALID_VALUE;
    if (option_number(find_option(options, ABI_JIT_GLOBAL_SYMBOL_COUNT)))
        return shim_refuse("CU_JIT_GLOBAL_SYMBOL_NAMES");
    if (option_number(find_option(options, ABI_JIT_LTO))) return shim_refuse("CU_JIT_LTO");
    return ABI_SUCCESS;
}

// The size option gives the room in the buffer, and gets back how much was filled.
static void write_log(struct options options, unsigned buffer_key, unsigned size_key, const char *text) {
    void **buffer = find_option(options, buffer_key), **size = find_option(options, size_key);
    if (!buffer || !*buffer || option_number(size) == 0) return;
    snprintf(*buffer, option_number(size), "%s", text ? text : "");
    *size = (void *)strlen(*buffer);
}

static double now_in_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static enum abi_error load_with_options(const struct shim_call *call, uint64_t *module, const void *image,
                                        struct options options) {
    enum abi_error error = check_options(options);
    if (error) return error;
    char *log = NULL;
    double start = now_in_milliseconds();
    error = load_data(call, module, image, &log);
    float elapsed = (float)(now_in_milliseconds() - start);

    void **wall_time = find_option(options, ABI_JIT_WALL_TIME);
    if (wall_time) memcpy(wall_time, &elapsed, sizeof elapsed);
    write_log(options, ABI_JIT_INFO_LOG_BUFFER, ABI_JIT_INFO_LOG_BUFFER_SIZE_BYTES, error ? NULL : log);
    write_log(options, ABI_JIT_ERROR_LOG_BUFFER, ABI_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, error ? log : NULL);
    free(log);
    return error;
}

static enum abi_error get_function(const struct shim_call *call, uint64_t *function, uint64_t module,
                                   const char *name) {
    if (!function || !name) return ABI_ERROR_INVALID_VALUE;
    return shim_error(gpgpu_module_kernel(call->gpu, module, name, function));
}

// One of the two results may be left out.
static enum abi_error get_global(const struct shim_call *call, uint64_t *address, size_t *size,
                                 uint64_t module, const char *name) {
    if (!name || (!address && !size)) return ABI_ERROR_INVALID_VALUE;
    uint64_t unwanted;
    return shim_error(gpgpu_module_variable(call->gpu, module, name, address ? address : &unwanted,
                                            size ? size : &unwanted));
}

SHIM_CALL(DRIVER, cuModuleLoad, CONTEXT, (uint64_t * module, const char *path),
          load_file(call, module, path));
SHIM_CALL(DRIVER, cuModuleLoadData, CONTEXT, (uint64_t * module, const void *image),
          load_data(call, module, image, NULL));
SHIM_CALL(DRIVER, cuModuleLoadFatBinary, CONTEXT, (uint64_t * module, const void *image),
          load_data(call, module, image, NULL));
SHIM_CALL(DRIVER, cuModuleLoadDataEx, CONTEXT,
          (uint64_t * module, const void *image, unsigned count, const unsigned *keys, void **values),
          load_with_options(call, module, image, (struct options){count, keys, values}));
SHIM_CALL(DRIVER, cuModuleUnload, CONTEXT, (uint64_t module),
          shim_resource_destroy(call, SHIM_RESOURCE_MODULE, module));
SHIM_CALL(DRIVER, cuModuleGetFunction, CONTEXT, (uint64_t * function, uint64_t module, const char *name),
          get_function(call, function, module, name));
SHIM_CALL(DRIVER, cuModuleGetGlobal_v2, CONTEXT,
          (uint64_t * address, size_t *size, uint64_t module, const char *name),
          get_global(call, address, size, module, name));
SHIM_CALL(DRIVER, cuModuleGetLoadingMode, INIT, (int *mode), SHIM_STORE(mode, ABI_LAZY_LOADING));
