#include "libcuda_shim/front/front.h"

#include "libcuda_shim/abi/errors.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static const char core_name[] = "/" FRONT_CORE_FILE;

static const struct shim_core *open_core(void) {
    // The loader's own $ORIGIN is absolute, so it survives a relative LD_PRELOAD followed by chdir.
    char path[PATH_MAX + sizeof core_name];
    Dl_info info;
    void *self;
    if (!dladdr1(core_name, &info, &self, RTLD_DL_LINKMAP) || dlinfo(self, RTLD_DI_ORIGIN, path) != 0)
        return NULL;
    memcpy(path + strlen(path), core_name, sizeof core_name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return library ? dlsym(library, "heddle_shim_core") : NULL;
}

// Takes no lock: a caller may hold the loader's, and threads that race here all get the same library.
const struct shim_core *front_core(void) {
    static const struct shim_core *_Atomic opened;
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    const struct shim_core *core = opened;
    if (core) return core;

    int saved_errno = errno;
    opened = core = open_core();
    if (!core && !atomic_flag_test_and_set(&reported)) {
        const char *reason = dlerror();
        dprintf(2, "heddle: error: cannot load %s, which must lie beside the CUDA libraries: %s\n",
                FRONT_CORE_FILE, reason ? reason : "unknown reason");
    }
    errno = saved_errno;
    return core;
}

static int fail_without_core(void) {
    return ABI_ERROR_NOT_INITIALIZED;
}

static const char *describe_without_core(void) {
    return "Heddle's core library could not be loaded";
}

static int store_description_without_core(int error, const char **text) {
    (void)error;
    if (text) *text = describe_without_core();
    return ABI_ERROR_NOT_INITIALIZED;
}

shim_function *front_bind(shim_function *_Atomic *slot, const char *symbol) {
    const struct shim_core *core = front_core();
    shim_function *function = core ? core->find(FRONT_API, symbol) : NULL;
    if (function) {
        *slot = function;
        return function;
    }
    // A program will want to print the failure.
    if (strstr(symbol, "cudaGetError")) return (shim_function *)describe_without_core;
    if (strstr(symbol, "cuGetError")) return (shim_function *)store_description_without_core;
    return (shim_function *)fail_without_core;
}
