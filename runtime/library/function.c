// Stands between a kernel and the user's host function, which never sees an unchecked address.
#include "runtime/host_functions.h"
#include "runtime/libc/format.h"
#include "runtime/library/handles.h"
#include "runtime/library/prototype.h"
#include "runtime/library/types.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct library_function {
    struct library_function *next;
    struct library_prototype prototype;
    void *data;
    char name[];
};

struct call {
    const struct library_function *function;
    struct emu_thread *thread;
    const uint64_t *given;
    uint64_t passed[EMU_MOST_HOST_ARGUMENTS];
    struct emu_loan loans[EMU_MOST_HOST_ARGUMENTS];
};

// A negative count comes out too large.
static uint64_t count_of(const struct call *call, const struct library_formal *formal) {
    if (!formal->is_counted) return formal->count;
    uint64_t bits = call->given[formal->count];
    enum heddle_type type = call->function->prototype.formals[formal->count].type;
    return type == HEDDLE_S32 ? (uint64_t)(int32_t)bits : type == HEDDLE_U32 ? (uint32_t)bits : bits;
}

static bool lend_array(struct call *call, unsigned index) {
    const struct library_formal *formal = &call->function->prototype.formals[index];
    uint64_t count = count_of(call, formal), element = library_type_size(formal->type);
    if (count > UINT32_MAX / element) {
        char reason[256];
        snprintf(reason, sizeof reason, "argument %u of %.100s cannot have %" PRId64 " elements", index + 1,
                 call->function->name, (int64_t)count);
        emu_thread_fail(call->thread, reason);
        return false;
    }
    struct emu_loan *loan = &call->loans[index];
    *loan = (struct emu_loan){.address = call->given[index],
                              .size = count * element,
                              .alignment = (uint8_t)element,
                              .writable = !formal->is_const};
    if (count && !emu_thread_borrow(call->thread, loan)) return false;
    call->passed[index] = (uint64_t)loan->bytes;
    return true;
}

// False after a fault.
static bool pass(struct call *call, unsigned index) {
    enum library_passing passing = call->function->prototype.formals[index].passing;
    if (passing == LIBRARY_ARRAY) return lend_array(call, index);
    call->passed[index] = call->given[index];
    if (passing == LIBRARY_BY_VALUE || !call->given[index]) return true;
    call->passed[index] = (uint64_t)gpgpu_read_string(call->thread, call->given[index], SIZE_MAX);
    return call->passed[index] != 0;
}

static uint64_t adapt(const struct gpgpu_caller *caller, const uint64_t *arguments) {
    struct call call = {.function = caller->data, .thread = caller->thread, .given = arguments};
    const struct library_prototype *prototype = &call.function->prototype;
    unsigned ready = 0;
    while (ready < prototype->count && pass(&call, ready))
        ready++;
    uint64_t result =
        ready == prototype->count ? gpgpu_host_invoke(caller, call.function->data, call.passed) : 0;
    for (unsigned index = 0; index < ready; index++) {
        if (prototype->formals[index].passing == LIBRARY_STRING) free((char *)call.passed[index]);
        if (prototype->formals[index].passing == LIBRARY_ARRAY)
            emu_thread_give_back(call.thread, &call.loans[index]);
    }
    return result;
}

// Pointers travel as 64-bit integers, which every supported host passes alike.
static struct gpgpu_host_signature signature_of(const struct library_prototype *prototype) {
    struct gpgpu_host_signature signature = {.result = library_type_in_ptx(prototype->result),
                                             .takes_caller = prototype->takes_data,
                                             .adapter = adapt};
    for (unsigned index = 0; index < prototype->count; index++) {
        const struct library_formal *formal = &prototype->formals[index];
        signature.parameters[index] =
            formal->passing == LIBRARY_BY_VALUE ? library_type_in_ptx(formal->type) : PTX_U64;
    }
    return signature;
}

static enum heddle_status check(struct heddle_context *context, const char *name, const char *signature,
                                struct library_prototype *prototype) {
    for (const struct library_function *other = context->functions; other; other = other->next)
        if (strcmp(other->name, name) == 0)
            return library_fail(context, HEDDLE_INVALID_ARGUMENT, "there is already a function '%s'", name);
    const char *place = signature, *expected = library_prototype_parse(&place, prototype);
    if (!expected) return library_start(context);
    return library_fail(context, HEDDLE_INVALID_ARGUMENT,
                        "in the signature of %s, expected %s:\n  %s\n  %*s^", name, expected, signature,
                        (int)(place - signature), "");
}

enum heddle_status heddle_context_add_function(struct heddle_context *context, const char *name,
                                               const char *signature, void (*function)(void), void *data) {
    if (!name || !signature || !function)
        return library_fail(context, HEDDLE_INVALID_ARGUMENT,
                            "a host function needs a name, a signature and an address");
    struct library_prototype prototype = {0};
    enum heddle_status status = check(context, name, signature, &prototype);
    if (status) return status;

    size_t name_size = strlen(name) + 1;
    struct library_function *record = malloc(sizeof *record + name_size);
    if (!record) return library_out_of_memory(context);
    *record = (struct library_function){context->functions, prototype, data};
    memcpy(record->name, name, name_size);
    struct gpgpu_host_signature foreign = signature_of(&prototype);
    if (!gpgpu_host_functions_add(context->gpu->host_functions, name, &foreign, function, record)) {
        free(record);
        return library_out_of_memory(context);
    }
    context->functions = record;
    return HEDDLE_OK;
}

void library_functions_free(struct library_function *functions) {
    for (struct library_function *next; functions; functions = next) {
        next = functions->next;
        free(functions);
    }
}
