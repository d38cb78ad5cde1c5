#include "libcuda_shim/redirect/plan.h"

#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// cudaXxx or __cudaXxx, but not a piece that the compiler split off, such as cudaXxx.cold.
static bool looks_public(const char *name) {
    if (name[0] == '_' && name[1] == '_') name += 2;
    return name[0] == 'c' && starts_with(name, "cuda") && name[4] >= 'A' && name[4] <= 'Z' &&
           !strchr(name, '.');
}

bool redirect_holds_cudart(const struct redirect_symbols *symbols) {
    // Programs define stand-ins for a few of the runtime's functions, but hardly for these two together.
    bool registers = false, has_private_tables = false, has_locals = false;
    for (size_t i = 0; i < symbols->count; i++) {
        struct redirect_function function;
        if (!redirect_symbols_function(symbols, i, &function)) continue;
        has_locals |= function.local;
        if (!looks_public(function.name)) continue;
        registers |= strcmp(function.name, "__cudaRegisterFatBinary") == 0;
        has_private_tables |= strcmp(function.name, "cudaGetExportTable") == 0;
    }
    // `strip -x` takes only the local symbols, and so only some of the entry points: as good as stripped.
    return registers && has_private_tables && has_locals;
}

static bool list_functions(struct redirect_functions *functions, const struct redirect_symbols *symbols) {
    *functions = (struct redirect_functions){calloc(symbols->count, sizeof *functions->items), 0};
    if (!functions->items) return false;
    for (size_t i = 0; i < symbols->count; i++)
        functions->count += redirect_symbols_function(symbols, i, &functions->items[functions->count]);
    redirect_functions_sort(*functions);
    return true;
}

static bool defines(struct redirect_functions functions, const char *name) {
    for (size_t i = 0; i < functions.count; i++)
        if (looks_public(functions.items[i].name) && strcmp(functions.items[i].name, name) == 0) return true;
    return false;
}

// The copy's ABI, from names that came and went with major versions; 0 before CUDA 12.
static unsigned find_api(struct redirect_functions functions) {
    if (defines(functions, "cudaGetDeviceProperties_v2")) return SHIM_CUDART12;
    return defines(functions, "cudaThreadExit") ? 0 : SHIM_CUDART13;
}

static bool is_internal(const char *name) {
    return starts_with(name, "libcudart_static_") || starts_with(name, "__cudart");
}

// Walks from the entry point at `from` over functions that could be the runtime's, and returns the last that
// surely is: an internal one, or failing that one that Heddle knows. The runtime's code is in one piece.
static size_t find_edge(struct redirect_functions functions, size_t from, int step,
                        const struct shim_core *core) {
    size_t internal = from, known = from;
    for (size_t i = from + step; i < functions.count; i += step) {
        const char *name = functions.items[i].name;
        if (is_internal(name))
            internal = i;
        else if (!looks_public(name))
            break;
        else if (core->find(SHIM_CUDART, name))
            known = i;
    }
    return internal != from ? internal : known;
}

static bool has_room(struct redirect_functions functions, size_t index) {
    const struct redirect_function *function = &functions.items[index];
    if (function->size < REDIRECT_JUMP_SIZE && function->address % REDIRECT_FUNCTION_ALIGNMENT != 0)
        return false;
    if (index > 0 && function[-1].address == function->address) return false;
    return index + 1 == functions.count || function[1].address - function->address >= REDIRECT_JUMP_SIZE;
}

// Takes those of the runtime's functions that look public.
static const char *plan_sites(struct redirect_plan *plan, struct redirect_functions runtime,
                              const struct shim_core *core) {
    unsigned api = plan->api = find_api(runtime);
    if (api == 0) return "it is older than CUDA 12";
    if (runtime.count == 0) return "it has no entry point that Heddle knows";
    plan->sites = calloc(runtime.count, sizeof *plan->sites);
    if (!plan->sites) return "memory ran out";
    for (size_t i = 0; i < runtime.count; i++) {
        struct redirect_function function = runtime.items[i];
        if (!looks_public(function.name)) continue;
        if (!has_room(runtime, i)) return "an entry point has no room for a jump";
        plan->sites[plan->count++] = (struct redirect_site){function, core->find(api, function.name)};
    }
    return NULL;
}

// A program's own cudaCheck looks as public as a function of a newer toolkit, and it may even define one that
// its toolkit lacks. Where it lies tells which. These three are in every runtime, so no program has its own.
static struct redirect_functions find_runtime(struct redirect_functions functions,
                                              const struct shim_core *core) {
    size_t first = SIZE_MAX, last = 0;
    for (size_t i = 0; i < functions.count; i++) {
        const char *name = functions.items[i].name;
        if (!looks_public(name) ||
            (strcmp(name, "__cudaRegisterFatBinary") != 0 && strcmp(name, "cudaGetExportTable") != 0 &&
             strcmp(name, "cudaRuntimeGetVersion") != 0))
            continue;
        if (first == SIZE_MAX) first = i;
        last = i;
    }
    if (first == SIZE_MAX) return (struct redirect_functions){0};
    first = find_edge(functions, first, -1, core);
    return (struct redirect_functions){functions.items + first,
                                       find_edge(functions, last, 1, core) - first + 1};
}

const char *redirect_plan(struct redirect_plan *plan, const struct redirect_symbols *symbols,
                          const struct shim_core *core) {
    *plan = (struct redirect_plan){0};
    struct redirect_functions functions;
    if (!list_functions(&functions, symbols)) return "memory ran out";
    const char *obstacle = plan_sites(plan, find_runtime(functions, core), core);
    free(functions.items);
    return obstacle;
}

const char *redirect_plan_scanned(struct redirect_plan *plan, const struct redirect_scan *scan,
                                  const struct shim_core *core) {
    *plan = (struct redirect_plan){0};
    if (scan->obstacle) return scan->obstacle;
    return plan_sites(plan, scan->functions, core);
}
