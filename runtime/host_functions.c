#include "runtime/host_functions.h"

#include <ffi.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    struct emu_host_function function;
    struct entry *next;
    struct gpgpu_host_signature signature;
    unsigned parameter_count;
    void (*address)(void);
    ffi_cif interface;
    ffi_type *types[1 + EMU_MOST_HOST_ARGUMENTS];
    char name[];
};

// Entries are only ever added, at the front, so readers need no lock.
struct gpgpu_host_functions {
    struct entry *_Atomic first;
};

struct gpgpu_host_functions *gpgpu_host_functions_create(void) {
    return calloc(1, sizeof(struct gpgpu_host_functions));
}

void gpgpu_host_functions_destroy(struct gpgpu_host_functions *functions) {
    for (struct entry *entry = functions ? functions->first : NULL, *next; entry; entry = next) {
        next = entry->next;
        free(entry);
    }
    free(functions);
}

static ffi_type *foreign_type(enum ptx_type type) {
    switch (type) {
    case PTX_NO_TYPE: return &ffi_type_void;
    case PTX_S32: return &ffi_type_sint32;
    case PTX_U32: return &ffi_type_uint32;
    case PTX_S64: return &ffi_type_sint64;
    case PTX_U64: return &ffi_type_uint64;
    case PTX_F32: return &ffi_type_float;
    case PTX_F64: return &ffi_type_double;
    default: return NULL;
    }
}

// The host is little-endian, so a 64-bit word's address is also that of a narrower value in it.
uint64_t gpgpu_host_invoke(const struct gpgpu_caller *caller, const void *first, const uint64_t *arguments) {
    struct entry *entry = (struct entry *)caller->function;
    void *values[1 + EMU_MOST_HOST_ARGUMENTS] = {&first};
    for (unsigned i = 0; i < entry->parameter_count; i++)
        values[entry->signature.takes_caller + i] = (void *)&arguments[i];
    uint64_t result = 0;
    ffi_call(&entry->interface, entry->address, &result, values);
    return entry->interface.rtype->size == sizeof result ? result : (uint32_t)result;
}

static uint64_t call(const struct emu_host_function *function, struct emu_thread *thread,
                     const uint64_t *arguments) {
    const struct gpgpu_host_signature *signature = &((const struct entry *)function)->signature;
    struct gpgpu_caller caller = {thread, function->data, function};
    return signature->adapter ? signature->adapter(&caller, arguments)
                              : gpgpu_host_invoke(&caller, &caller, arguments);
}

static bool prepare(struct entry *entry) {
    const struct gpgpu_host_signature *signature = &entry->signature;
    unsigned count = 0;
    if (signature->takes_caller) entry->types[count++] = &ffi_type_pointer;
    for (unsigned i = 0; i < EMU_MOST_HOST_ARGUMENTS && signature->parameters[i]; i++) {
        entry->types[count] = foreign_type(signature->parameters[i]);
        if (!entry->types[count++]) return false;
        entry->parameter_count++;
    }
    ffi_type *result = foreign_type(signature->result);
    return result && ffi_prep_cif(&entry->interface, FFI_DEFAULT_ABI, count, result, entry->types) == FFI_OK;
}

bool gpgpu_host_functions_add(struct gpgpu_host_functions *functions, const char *name,
                              const struct gpgpu_host_signature *signature, void (*address)(void),
                              void *data) {
    size_t name_size = strlen(name) + 1;
    struct entry *entry = calloc(1, sizeof *entry + name_size);
    if (!entry) return false;
    entry->function = (struct emu_host_function){call, data};
    entry->signature = *signature;
    entry->address = address;
    memcpy(entry->name, name, name_size);
    if (!prepare(entry)) {
        free(entry);
        return false;
    }
    while (!atomic_compare_exchange_weak(&functions->first, &entry->next, entry))
        continue;
    return true;
}

// Compilers declare most values as untyped bits, which agree with anything of their size.
static bool agrees(const struct ptx_variable *declared, enum ptx_type type) {
    unsigned bits = ptx_type_bits(type);
    if (ptx_type_bits(declared->type) != bits || declared->size * 8 != bits) return false;
    enum ptx_type_class class = ptx_type_class(declared->type);
    return class == PTX_CLASS_BITS ||
           (class == PTX_CLASS_FLOAT ? declared->type == type : ptx_type_class(type) != PTX_CLASS_FLOAT);
}

static bool matches(const struct entry *entry, const struct ptx_signature *declared) {
    enum ptx_type result = entry->signature.result;
    if (declared->parameters.count != entry->parameter_count) return false;
    if (declared->results.count != (result != PTX_NO_TYPE)) return false;
    if (result && !agrees(declared->results.items[0], result)) return false;
    for (unsigned i = 0; i < entry->parameter_count; i++)
        if (!agrees(declared->parameters.items[i], entry->signature.parameters[i])) return false;
    return true;
}

const struct emu_host_function *gpgpu_host_functions_find(struct gpgpu_host_functions *functions,
                                                          const struct ptx_function *declaration) {
    for (const struct entry *entry = functions->first; entry; entry = entry->next)
        if (strcmp(entry->name, declaration->name) == 0 && matches(entry, &declaration->signature))
            return &entry->function;
    return NULL;
}
