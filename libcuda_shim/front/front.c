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

static _Atomic enum abi_error failure = ABI_ERROR_NOT_INITIALIZED;
// A program's code that could not be registered is lost, so the core must not come later.
static atomic_bool has_given_up;

static void report_failure(void) {
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    bool lacks_memory = errno == ENOMEM;
    const char *reason = dlerror();
    if (!reason) reason = "unknown reason";
    // The loader keeps the errors of its own mappings to itself.
    lacks_memory |= strstr(reason, "failed to map segment") || strstr(reason, "cannot map zero-fill");
    failure = lacks_memory ? ABI_ERROR_OUT_OF_MEMORY : ABI_ERROR_NOT_INITIALIZED;
    if (!atomic_flag_test_and_set(&reported))
        fprintf(stderr, "heddle: error: cannot load %s, %s: %s\n", FRONT_CORE_FILE,
                lacks_memory ? "probably for want of memory" : "which must lie beside the CUDA libraries",
                reason);
}

// Takes no lock: a caller may hold the loader's, and threads that race here all get the same library.
const struct shim_core *front_core(void) {
    static const struct shim_core *_Atomic opened;
    const struct shim_core *core = opened;
    if (core || has_given_up) return core;

    int saved_errno = errno;
    errno = 0;
    core = open_core();
    if (core)
        opened = core;
    else
        report_failure();
    errno = saved_errno;
    return core;
}

static int fail_without_core(void) {
    return (int)failure;
}

static const char *describe_without_core(void) {
    return "Heddle's core library could not be loaded";
}

static int store_description_without_core(int error, const char **text) {
    (void)error;
    if (text) *text = describe_without_core();
    return fail_without_core();
}

shim_function *front_bind(shim_function *_Atomic *slot, const char *symbol) {
    const struct shim_core *core = front_core();
    shim_function *function = core ? core->find(FRONT_API, symbol) : NULL;
    if (function) {
        *slot = function;
        return function;
    }
    if (strstr(symbol, "__cudaRegister")) has_given_up = true;
    // A program will want to print the failure.
    if (strstr(symbol, "cudaGetError")) return (shim_function *)describe_without_core;
    if (strstr(symbol, "cuGetError")) return (shim_function *)store_description_without_core;
    return (shim_function *)fail_without_core;
}
