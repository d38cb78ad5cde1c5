#include "libcuda_shim/common/last_error.h"

#include "libcuda_shim/common/process.h"

#include <string.h>

enum { MOST_PENDING = 16 };

// Errors that have not been fetched, the newest first. The oldest gives way if there are too many.
static _Thread_local struct pending {
    uint64_t copy; // 0 for the shared runtime
    enum abi_error error;
} pending[MOST_PENDING];

// An entrance with another name is left over from a function that has no error to keep.
static uint64_t copy_of(const struct shim_entrance *entrance, const char *entry) {
    return entrance && strcmp(entrance->name, entry) == 0 ? entrance->copy : 0;
}

// The copy's place, or else the first free one, or else the last.
static struct pending *find(uint64_t copy) {
    struct pending *place = pending;
    while (place < &pending[MOST_PENDING - 1] && place->error && place->copy != copy)
        place++;
    return place;
}

void shim_last_error_keep(const char *entry, enum abi_error error) {
    const struct shim_entrance *entrance = shim_process_take_entrance();
    if (!error) return;
    uint64_t copy = copy_of(entrance, entry);
    memmove(pending + 1, pending, (size_t)(find(copy) - pending) * sizeof *pending);
    pending[0] = (struct pending){copy, error};
}

enum abi_error shim_last_error(const char *entry, bool clear) {
    uint64_t copy = copy_of(shim_process_take_entrance(), entry);
    struct pending *place = find(copy), *last = &pending[MOST_PENDING - 1];
    enum abi_error error = place->copy == copy ? place->error : ABI_SUCCESS;
    if (error && clear) {
        memmove(place, place + 1, (size_t)(last - place) * sizeof *pending);
        *last = (struct pending){0};
    }
    return error ? error : shim_process_sticky_error();
}
