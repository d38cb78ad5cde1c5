#include "libcuda_shim/entries.h"

#include "libcuda_shim/common/call.h"
#include "libcuda_shim/common/private.h"
#include "libcuda_shim/common/process.h"
#include "libcuda_shim/common/trace.h"

#include <stdlib.h>
#include <string.h>

// Every symbol gets a weak refusal, which the linker replaces with the real definition where there is one.
#define REFUSAL(api, symbol)                                   \
    int SHIM_SYMBOL(api, symbol)(void);                        \
    __attribute__((weak)) int SHIM_SYMBOL(api, symbol)(void) { \
        return shim_refuse_entry(SHIM_##api, #symbol);         \
    }
#define SHIM_ENTRY(api, name, streams, since) SHIM_SYMBOLS_##streams(REFUSAL, api, name)
#include "libcuda_shim/entries.def"
#undef SHIM_ENTRY

// A definition brings a signature, and perhaps a mark. Their addresses are NULL without one.
#define SIGNATURE(api, name) extern const char shim_signature_##api##_##name[] __attribute__((weak));
#define SHIM_ENTRY(api, name, streams, since)                                                           \
    SHIM_SYMBOLS_##streams(SIGNATURE, api, name) extern const struct shim_mark shim_mark_##api##_##name \
        __attribute__((weak));
#include "libcuda_shim/entries.def"
#undef SHIM_ENTRY

#define SYMBOL(api, name)                                                                       \
    shim_function shim_tracer_##api##_##name;                                                   \
    const struct shim_traced shim_traced_##api##_##name = {                                     \
        #name, SHIM_##api, (shim_function *)SHIM_SYMBOL(api, name), shim_tracer_##api##_##name, \
        shim_signature_##api##_##name};
#define SHIM_ENTRY(api, name, streams, since) SHIM_SYMBOLS_##streams(SYMBOL, api, name)
#include "libcuda_shim/entries.def"
#undef SHIM_ENTRY

static shim_function *function_of(const struct shim_traced *symbol) {
    return shim_trace_wants(symbol) ? symbol->tracer : symbol->function;
}

struct entry {
    const char *name;
    const struct shim_mark *mark;
    const struct shim_traced *legacy, *per_thread; // the second is NULL without a twin
    char suffix[sizeof "_ptsz"];
    unsigned char api;
    int since;
};

#define TWIN_PLAIN(api, name) NULL, ""
#define TWIN_PTSZ(api, name) &shim_traced_##api##_##name##_ptsz, "_ptsz"
#define TWIN_PTDS(api, name) &shim_traced_##api##_##name##_ptds, "_ptds"
#define SHIM_ENTRY(api, name, streams, since)                                                              \
    {#name, &shim_mark_##api##_##name, &shim_traced_##api##_##name, TWIN_##streams(api, name), SHIM_##api, \
     since},

static const struct entry cudart_entries[] = {
#include "libcuda_shim/cudart/entries.def"
};
static const struct entry driver_entries[] = {
#include "libcuda_shim/driver/entries.def"
};

struct key {
    const char *name;
    size_t length;
    unsigned api;
};

static int compare(const void *wanted, const void *candidate) {
    const struct key *key = wanted;
    const struct entry *entry = candidate;
    int order = strncmp(key->name, entry->name, key->length);
    if (order != 0) return order;
    if (entry->name[key->length] != '\0') return -1;
    return key->api & entry->api ? 0 : (int)key->api - entry->api;
}

static const struct entry *search(struct key key) {
    if (key.api == SHIM_DRIVER)
        return bsearch(&key, driver_entries, SHIM_COUNT(driver_entries), sizeof(struct entry), compare);
    return bsearch(&key, cudart_entries, SHIM_COUNT(cudart_entries), sizeof(struct entry), compare);
}

static shim_function *find(unsigned api, const char *symbol) {
    const char *suffix = strstr(symbol, "_pt");
    size_t length = suffix ? (size_t)(suffix - symbol) : strlen(symbol);
    const struct entry *entry = search((struct key){symbol, length, api});
    if (!entry) return NULL;
    if (!suffix) return function_of(entry->legacy);
    return strcmp(suffix, entry->suffix) == 0 ? function_of(entry->per_thread) : NULL;
}

shim_function *shim_find_driver_variant(const char *name, int version, bool per_thread, bool *known) {
    size_t length = strlen(name);
    const struct entry *first = strchr(name, '_') ? NULL : search((struct key){name, length, SHIM_DRIVER});
    *known = first != NULL;
    if (!first) return NULL;

    // The order of the list puts name_v2, name_v3 and so on among the rows that begin with the name.
    const struct entry *best = NULL, *end = driver_entries + SHIM_COUNT(driver_entries);
    for (const struct entry *entry = first; entry < end && strncmp(entry->name, name, length) == 0; entry++) {
        bool is_variant = entry == first || entry->name[length] == '_';
        if (is_variant && entry->since <= version) best = entry;
    }
    if (!best) return NULL;
    return function_of(per_thread && best->per_thread ? best->per_thread : best->legacy);
}

static int refuse_cudart(const char *symbol) {
    enum abi_error error = shim_refuse_entry(SHIM_CUDART, symbol);
    shim_trace_line("%s(...) = cudaErrorNotSupported", symbol);
    return error;
}

static bool describe(unsigned index, struct shim_description *description) {
    size_t in_cudart = SHIM_COUNT(cudart_entries);
    if (index >= in_cudart + SHIM_COUNT(driver_entries)) return false;
    const struct entry *entry =
        index < in_cudart ? &cudart_entries[index] : &driver_entries[index - in_cudart];
    struct shim_mark plain = {entry->legacy->signature ? SHIM_SUPPORT_WORKS : SHIM_SUPPORT_REFUSED, ""};
    *description = (struct shim_description){entry->api, entry->name, entry->mark ? *entry->mark : plain,
                                             entry->since, entry->legacy->signature};
    return true;
}

const struct shim_core heddle_shim_core = {find, refuse_cudart, shim_private_note_obstacle, describe,
                                           shim_process_follow_entrances};
