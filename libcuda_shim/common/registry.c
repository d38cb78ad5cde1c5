#include "libcuda_shim/common/registry.h"

#include "libcuda_shim/common/error.h"
#include "libcuda_shim/common/process.h"
#include "libcuda_shim/common/wrapper.h"
#include "runtime/kernel.h"
#include "runtime/module.h"

#include <stdlib.h>
#include <string.h>

struct shim_binary {
    uint64_t module;
    enum abi_error failure; // why the module cannot be used, if there is one
    struct shim_symbol *symbols;
};

struct shim_symbol {
    enum shim_symbol_kind kind;
    uint64_t host;
    const char *name;
    size_t size;
    struct shim_binary *binary;
    uint64_t kernels[GPGPU_MOST_DEVICES]; // once they have been looked up
    bool bound;                           // host code has been pointed at this managed variable
    void *stand_in;                       // what it was pointed at if the module could not be loaded
    struct shim_symbol *next_in_bucket, *next_in_binary;
};

static struct shim_symbol **bucket(struct shim_registry *registry, uint64_t host) {
    return &registry->buckets[host * 0x9E3779B97F4A7C15 >> (64 - SHIM_REGISTRY_BUCKET_BITS)];
}

// Under the lock.
static struct shim_symbol *find(struct shim_registry *registry, enum shim_symbol_kind kind, uint64_t host) {
    struct shim_symbol *symbol = *bucket(registry, host);
    while (symbol && (symbol->host != host || symbol->kind != kind))
        symbol = symbol->next_in_bucket;
    return symbol;
}

// What a search needs of a symbol. Once the lock is released, another thread may close the library that holds
// the symbol and its name.
struct sighting {
    bool exists;
    enum abi_error failure;
    uint64_t module, kernel;
    char *name; // the caller frees it; NULL when `kernel` is known
};

static struct sighting sight(const struct shim_call *call, enum shim_symbol_kind kind, uint64_t host) {
    struct sighting seen = {0};
    struct shim_registry *registry = &shim_process_lock()->registry;
    const struct shim_symbol *symbol = find(registry, kind, host);
    if (symbol) {
        uint64_t kernel = symbol->kernels[call->device];
        seen = (struct sighting){true, symbol->binary->failure, symbol->binary->module, kernel,
                                 kernel ? NULL : strdup(symbol->name)};
        if (!seen.kernel && !seen.name) seen.failure = ABI_ERROR_OUT_OF_MEMORY;
    } else if (registry->has_lost_symbols) {
        seen = (struct sighting){true, .failure = ABI_ERROR_OUT_OF_MEMORY};
    }
    shim_process_unlock();
    return seen;
}

struct shim_binary *shim_registry_add_binary(const struct abi_fatbin_wrapper *wrapper) {
    struct shim_binary *binary = calloc(1, sizeof *binary);
    if (binary) binary->failure = shim_wrapper_register(wrapper, &binary->module);
    return binary;
}

// Under the lock. A template's kernel is registered by each module that uses it, and the first one stands.
static void add_symbol(struct shim_registry *registry, struct shim_binary *binary, enum shim_symbol_kind kind,
                       uint64_t host, const char *name, size_t size) {
    struct shim_symbol *symbol = binary ? malloc(sizeof *symbol) : NULL;
    if (!symbol) {
        registry->has_lost_symbols = true;
        if (binary) binary->failure = ABI_ERROR_OUT_OF_MEMORY;
        if (kind == SHIM_SYMBOL_MANAGED) *(void **)host = calloc(1, size); // a stand-in, as in bind_managed
        return;
    }
    *symbol = (struct shim_symbol){.kind = kind,
                                   .host = host,
                                   .name = name,
                                   .size = size,
                                   .binary = binary,
                                   .next_in_binary = binary->symbols};
    binary->symbols = symbol;
    struct shim_symbol **link = bucket(registry, host);
    while (*link)
        link = &(*link)->next_in_bucket;
    *link = symbol;
}

void shim_registry_add_symbol(struct shim_binary *binary, enum shim_symbol_kind kind, const void *host,
                              const char *name, size_t size) {
    if (!host || !name) return;
    add_symbol(&shim_process_lock()->registry, binary, kind, (uintptr_t)host, name, size);
    shim_process_unlock();
}

void shim_registry_remove_binary(struct shim_binary *binary) {
    if (!binary) return;
    struct shim_registry *registry = &shim_process_lock()->registry;
    for (struct shim_symbol *symbol = binary->symbols, *next; symbol; symbol = next) {
        next = symbol->next_in_binary;
        struct shim_symbol **link = bucket(registry, symbol->host);
        while (*link != symbol)
            link = &(*link)->next_in_bucket;
        *link = symbol->next_in_bucket;
        free(symbol->stand_in);
        free(symbol);
    }
    shim_process_unlock();
    struct gpgpu_context *gpu = shim_process_prepare();
    if (gpu && binary->module) gpgpu_module_unregister(gpu, binary->module);
    free(binary);
}

// Frees the sighting's name.
static enum abi_error locate(const struct shim_call *call, struct sighting seen, uint64_t *address,
                             uint64_t *size) {
    enum abi_error error = !call->gpu    ? ABI_ERROR_NOT_INITIALIZED
                           : seen.exists ? seen.failure
                                         : ABI_ERROR_INVALID_SYMBOL;
    if (!error)
        error = shim_error(gpgpu_module_on_device(call->gpu, seen.module, call->device, &seen.module));
    if (!error) error = shim_error(gpgpu_module_variable(call->gpu, seen.module, seen.name, address, size));
    free(seen.name);
    return error == ABI_ERROR_NOT_FOUND ? ABI_ERROR_INVALID_SYMBOL : error;
}

// Host code goes through the pointer whatever we answer. If the module failed, which has been reported and
// fails every launch, the pointer gets ordinary memory so that the program lives to see the error.
static enum abi_error bind_managed(const struct shim_call *call, struct shim_symbol *symbol) {
    uint64_t address = 0, size = 0;
    enum abi_error error = locate(call, sight(call, SHIM_SYMBOL_MANAGED, symbol->host), &address, &size);
    struct shim_registry *registry = &shim_process_lock()->registry;
    if (!symbol->bound && !error) {
        symbol->bound = true;
        *(void **)symbol->host = (void *)address;
        // From now on, host code names the variable by this address.
        add_symbol(registry, symbol->binary, SHIM_SYMBOL_VARIABLE, address, symbol->name, symbol->size);
    } else if (!symbol->bound && !symbol->stand_in) {
        *(void **)symbol->host = symbol->stand_in = calloc(1, symbol->size);
    }
    // Memory may come back, but what the host has stored meanwhile would be lost.
    if (!symbol->bound && error == ABI_ERROR_OUT_OF_MEMORY) symbol->binary->failure = error;
    shim_process_unlock();
    return error;
}

enum abi_error shim_registry_bind_managed(const struct shim_call *call, struct shim_binary *binary) {
    if (!binary) return ABI_ERROR_OUT_OF_MEMORY;
    shim_process_lock();
    struct shim_symbol *symbol = binary->symbols;
    shim_process_unlock();

    enum abi_error failure = ABI_SUCCESS;
    for (; symbol; symbol = symbol->next_in_binary) {
        enum abi_error error = symbol->kind == SHIM_SYMBOL_MANAGED ? bind_managed(call, symbol) : ABI_SUCCESS;
        if (error) failure = error;
    }
    return failure;
}

bool shim_registry_has_kernel(uint64_t host) {
    struct shim_registry *registry = &shim_process_lock()->registry;
    bool found = find(registry, SHIM_SYMBOL_KERNEL, host) || registry->has_lost_symbols;
    shim_process_unlock();
    return found;
}

static enum abi_error look_up_kernel(const struct shim_call *call, uint64_t host, struct sighting seen,
                                     uint64_t *kernel) {
    if (seen.failure || seen.kernel) return seen.failure;
    uint64_t module;
    enum gpgpu_status status = gpgpu_module_on_device(call->gpu, seen.module, call->device, &module);
    if (!status) status = gpgpu_module_kernel(call->gpu, module, seen.name, kernel);
    if (status) return status == GPGPU_NOT_FOUND ? ABI_ERROR_INVALID_DEVICE_FUNCTION : shim_error(status);
    struct shim_symbol *symbol = find(&shim_process_lock()->registry, SHIM_SYMBOL_KERNEL, host);
    if (symbol && symbol->binary->module == seen.module) symbol->kernels[call->device] = *kernel;
    shim_process_unlock();
    return ABI_SUCCESS;
}

enum abi_error shim_registry_kernel(const struct shim_call *call, uint64_t function, uint64_t *kernel) {
    struct sighting seen = sight(call, SHIM_SYMBOL_KERNEL, function);
    *kernel = seen.exists ? seen.kernel : function;
    enum abi_error error = seen.exists ? look_up_kernel(call, function, seen, kernel) : ABI_SUCCESS;
    free(seen.name);
    if (seen.exists) return error;
    enum gpgpu_status status =
        gpgpu_is_library_kernel(function)
            ? gpgpu_library_kernel_on_device(call->gpu, function, call->device, kernel)
            : gpgpu_kernel_identify(call->gpu, function, &(struct gpgpu_kernel_identity){0});
    return status == GPGPU_INVALID_HANDLE ? ABI_ERROR_INVALID_DEVICE_FUNCTION : shim_error(status);
}

uint64_t shim_registry_host_of(uint64_t kernel, unsigned device) {
    const struct shim_registry *registry = &shim_process_lock()->registry;
    uint64_t host = kernel;
    for (size_t i = 0; i < SHIM_COUNT(registry->buckets) && host == kernel; i++)
        for (const struct shim_symbol *symbol = registry->buckets[i]; symbol; symbol = symbol->next_in_bucket)
            if (symbol->kernels[device] == kernel) host = symbol->host;
    shim_process_unlock();
    return host;
}

enum abi_error shim_registry_variable(const struct shim_call *call, uint64_t host, uint64_t *address,
                                      uint64_t *size) {
    return locate(call, sight(call, SHIM_SYMBOL_VARIABLE, host), address, size);
}
