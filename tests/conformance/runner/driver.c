#include "tests/conformance/runner/driver.h"

#include "libcuda_shim/abi/device.h"

#include <dlfcn.h>
#include <stdio.h>

const char *driver_error_name(const struct driver *driver, int error) {
    const char *name = NULL;
    return DRIVER_CALL(driver, cuGetErrorName, error, &name) == ABI_SUCCESS ? name : "an unknown error";
}

void driver_close(struct driver *driver) {
    if (driver->context) DRIVER_CALL(driver, cuCtxDestroy_v2, driver->context);
    driver->context = driver->workspace = driver->workspace_size = 0;
}

bool driver_restart(struct driver *driver) {
    driver_close(driver);
    int error = DRIVER_CALL(driver, cuCtxCreate_v2, &driver->context, 0, driver->device);
    if (error) fprintf(stderr, "error: cannot make a context: %s\n", driver_error_name(driver, error));
    return !error;
}

bool driver_open(struct driver *driver, const char *library) {
    *driver = (struct driver){0};
    void *handle = dlopen(library, RTLD_NOW);
    if (!handle) {
        fprintf(stderr, "error: %s\n", dlerror());
        return false;
    }
#define DRIVER_FIND(name, parameters) driver->name = (int(*) parameters)dlsym(handle, #name);
    DRIVER_FUNCTIONS(DRIVER_FIND)
#undef DRIVER_FIND
    int major = 0, minor = 0, error = DRIVER_CALL(driver, cuInit, 0);
    if (!error) error = DRIVER_CALL(driver, cuDeviceGet, &driver->device, 0);
    if (!error)
        error = DRIVER_CALL(driver, cuDeviceGetName, driver->name, sizeof driver->name, driver->device);
    if (!error)
        error = DRIVER_CALL(driver, cuDeviceGetAttribute, &major, ABI_DEVICE_COMPUTE_CAPABILITY_MAJOR,
                            driver->device);
    if (!error)
        error = DRIVER_CALL(driver, cuDeviceGetAttribute, &minor, ABI_DEVICE_COMPUTE_CAPABILITY_MINOR,
                            driver->device);
    if (error) fprintf(stderr, "error: %s has no device: %s\n", library, driver_error_name(driver, error));
    driver->target = major * 10 + minor;
    return !error && driver_restart(driver);
}
