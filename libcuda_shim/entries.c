#include "libcuda_shim/entries.h"

#include "libcuda_shim/common/call.h"
#include "libcuda_shim/common/private.h"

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

struct entry {
    const char *name;
    shim_function *legacy, *per_thread; // the second is NULL without a twin
    char suffix[sizeof "_ptsz"];
    unsigned char api;
    int since;
};

#define FUNCTION(api, symbol) (shim_function *)SHIM_SYMBOL(api, symbol)
#define TWIN_PLAIN(api, name) NULL, ""
#define TWIN_PTSZ(api, name) FUNCTION(api, name##_ptsz), "_ptsz"
#define TWIN_PTDS(api, name) FUNCTION(api, name##_ptds), "_ptds"
#define SHIM_ENTRY(api, name, streams, since) \
    {#name, FUNCTION(api, name), TWIN_##streams(api, name), SHIM_##api, since},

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
    if (!suffix) return entry->legacy;
    return strcmp(suffix, entry->suffix) == 0 ? entry->per_thread : NULL;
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
    return per_thread && best->per_thread ? best->per_thread : best->legacy;
}

static int refuse_cudart(const char *symbol) {
    return shim_refuse_entry(SHIM_CUDART, symbol);
}

const struct shim_core heddle_shim_core = {find, refuse_cudart, shim_private_note_obstacle};
