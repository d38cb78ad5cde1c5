#include "runtime/cli/clients.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum setting {
    DEFAULT,      // unless the user has set the variable
    SEARCH_FIRST, // a folder, named from the fronts', for a list of them
    SEARCH_LAST,
};

static const struct variable {
    const char *name, *value;
    enum setting setting;
} variables[] = {
    {"CUPY_COMPILE_WITH_PTX", "1", DEFAULT},
    // tinygrad and Triton look for the driver's file themselves, and must not find a real one first.
    {"LD_LIBRARY_PATH", "", SEARCH_FIRST},
    // Numba's adapter, and where it lies.
    {"NUMBA_CUDA_MEMORY_MANAGER", "heddle_numba", DEFAULT},
    {"PYTHONPATH", "/python", SEARCH_LAST},
};

static bool lists(const char *list, const char *folder) {
    size_t length = strlen(folder);
    for (const char *at = list; (at = strstr(at, folder)); at++)
        if ((at == list || at[-1] == ':') && (at[length] == '\0' || at[length] == ':')) return true;
    return false;
}

static bool add_folder(const struct variable *variable, const char *folder) {
    const char *old = getenv(variable->name);
    if (!old || !*old) return setenv(variable->name, folder, 1) == 0;
    if (lists(old, folder)) return true;
    bool is_first = variable->setting == SEARCH_FIRST;
    char *list;
    if (asprintf(&list, "%s:%s", is_first ? folder : old, is_first ? old : folder) < 0) return false;
    bool is_set = setenv(variable->name, list, 1) == 0;
    free(list);
    return is_set;
}

static bool prepare(const struct variable *variable, const char *front) {
    if (variable->setting == DEFAULT) return setenv(variable->name, variable->value, 0) == 0;
    char *folder;
    if (asprintf(&folder, "%.*s%s", (int)(strrchr(front, '/') - front), front, variable->value) < 0)
        return false;
    bool is_added = add_folder(variable, folder);
    free(folder);
    return is_added;
}

bool heddle_prepare_clients(const char *preload) {
    const char *last_front = strrchr(preload, ':') + 1;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        if (!prepare(&variables[i], last_front)) return false;
    return true;
}
