// The runtime is one section of one object file, so no linker reorders or thins it. It has two landmarks:
//
// - The API: some 400 functions in a row. Each first calls the function that gives the runtime's state, and
//   hands its own name to profilers. A program's function may use such a name, but cannot make that call.
// - The hooks that nvcc's code calls: a short row before the API. Only __cudaInitModule uses its name, so the
//   others are known by their places beside it, and each must have the size and the callee expected there.
#include "libcuda_shim/redirect/scan.h"

#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_API = 256,      // functions
    FARTHEST_HOOKS = 4096,   // functions before the API
    LARGEST_FUNCTION = 4096, // bytes, for an entry point
    NEARBY = 32,             // functions on either side of the API, none of which may look like a part of it
};

enum link {
    CALLS_ANYTHING,
    CALLS_ANOTHER,   // first calls something else than the API does
    CALLS_STATE,     // first calls what the API does
    CALLS_AS_BEFORE, // first calls what the hook before it does
    JUMPS_TO_API,    // to the function that has its name, less the underscores
};

// The sizes leave room on both sides of those in CUDA 12.0 to 13.2.
static const struct hook {
    const char *name;
    uint64_t smallest, largest;
    enum link link;
} hooks[] = {
    {"cudaGetExportTable", 48, 112, CALLS_ANOTHER},
    {"__cudaRegisterFatBinary", 36, 64, CALLS_STATE},
    {"__cudaRegisterFatBinaryEnd", 16, 40, CALLS_STATE},
    {"__cudaUnregisterFatBinary", 32, 72, CALLS_STATE},
    {"__cudaRegisterVar", 106, 160, CALLS_STATE},
    {"__cudaRegisterManagedVar", 106, 160, CALLS_STATE},
    {"__cudaRegisterHostVar", 40, 80, CALLS_STATE},
    {"__cudaRegisterFunction", 81, 110, CALLS_STATE},
    {"__cudaInitModule", 128, 512, CALLS_STATE},
    {"__cudaPushCallConfiguration", 112, 256, CALLS_ANOTHER},
    {"__cudaPopCallConfiguration", 112, 256, CALLS_AS_BEFORE},
    {"__cudaGetKernel", 80, 512, CALLS_ANYTHING},
    {"__cudaLaunchKernel", 5, 16, JUMPS_TO_API},
    {"__cudaLaunchKernel_ptsz", 5, 16, JUMPS_TO_API},
    {"__cudaRegisterUnifiedTable", 48, 96, CALLS_STATE},
};
enum { HOOK_COUNT = sizeof hooks / sizeof *hooks, NAMED_HOOK = 8 };

// Functions are counted as in the image's index.
struct runtime {
    const struct redirect_image *image;
    uint64_t state;
    size_t first_hook, api_begin, api_end;
};

// NULL unless the function both calls for the runtime's state first and uses a name.
static const char *own_name(const struct runtime *runtime, size_t index) {
    struct redirect_code code;
    if (!redirect_image_function(runtime->image, index, &code) || code.size > LARGEST_FUNCTION) return NULL;
    if (redirect_image_first_callee(runtime->image, code) != runtime->state) return NULL;
    return redirect_image_name_used(runtime->image, code);
}

// Sets the API's bounds in any case, and returns whether the row around `index` is long enough to be it.
static bool find_api(struct runtime *runtime, size_t index) {
    runtime->api_begin = runtime->api_end = index;
    struct redirect_code code;
    if (!redirect_image_function(runtime->image, index, &code) || code.size > LARGEST_FUNCTION) return false;
    runtime->state = redirect_image_first_callee(runtime->image, code);
    if (!runtime->state || !own_name(runtime, index)) return false;
    while (own_name(runtime, runtime->api_begin - 1))
        runtime->api_begin--;
    while (own_name(runtime, runtime->api_end))
        runtime->api_end++;
    return runtime->api_end - runtime->api_begin >= SHORTEST_API;
}

static bool find_hooks(struct runtime *runtime) {
    for (size_t back = HOOK_COUNT; back < FARTHEST_HOOKS && back + NAMED_HOOK <= runtime->api_begin; back++) {
        const char *name = own_name(runtime, runtime->api_begin - back);
        if (!name || strcmp(name, hooks[NAMED_HOOK].name) != 0) continue;
        runtime->first_hook = runtime->api_begin - back - NAMED_HOOK;
        return true;
    }
    return false;
}

// If the row is broken by a function of another shape, that one would be left to NVIDIA's code.
static bool is_api_whole(const struct runtime *runtime) {
    for (size_t i = 1; i <= NEARBY; i++) {
        size_t before = runtime->api_begin - i;
        bool is_past_hooks = before >= runtime->first_hook + HOOK_COUNT;
        if ((is_past_hooks && own_name(runtime, before)) || own_name(runtime, runtime->api_end + i))
            return false;
    }
    return true;
}

static const struct redirect_function *find_named(struct redirect_functions functions, const char *name) {
    for (size_t i = 0; i < functions.count; i++)
        if (strcmp(functions.items[i].name, name) == 0) return &functions.items[i];
    return NULL;
}

static bool fits(const struct runtime *runtime, const struct hook *hook, struct redirect_code code,
                 struct redirect_code before, struct redirect_functions api) {
    if (code.size < hook->smallest || code.size > hook->largest) return false;
    uint64_t callee = redirect_image_first_callee(runtime->image, code);
    switch (hook->link) {
    case CALLS_ANYTHING: return callee != 0;
    case CALLS_ANOTHER: return callee && callee != runtime->state;
    case CALLS_STATE: return callee == runtime->state;
    case CALLS_AS_BEFORE: return callee == redirect_image_first_callee(runtime->image, before);
    case JUMPS_TO_API: break;
    }
    const struct redirect_function *twin = find_named(api, hook->name + strlen("__"));
    return twin && redirect_image_last_jump(code) == twin->address;
}

static void add(struct redirect_functions *functions, const char *name, struct redirect_code code) {
    functions->items[functions->count++] = (struct redirect_function){name, code.address, code.size, true};
}

static bool list_api(const struct runtime *runtime, struct redirect_functions *functions) {
    for (size_t i = runtime->api_begin; i < runtime->api_end; i++) {
        struct redirect_code code;
        const char *name = own_name(runtime, i);
        if (!name || find_named(*functions, name) || !redirect_image_function(runtime->image, i, &code))
            return false;
        add(functions, name, code);
    }
    return true;
}

static bool list_hooks(const struct runtime *runtime, struct redirect_functions *functions) {
    struct redirect_code code, before = {0};
    for (size_t i = 0; i < HOOK_COUNT; i++, before = code) {
        if (!redirect_image_function(runtime->image, runtime->first_hook + i, &code) ||
            !fits(runtime, &hooks[i], code, before, *functions))
            return false;
        add(functions, hooks[i].name, code);
    }
    // CUDA 13 has one more, which only returns NULL.
    static const uint8_t return_null[] = {0x31, 0xC0, 0xC3};
    if (redirect_image_function(runtime->image, runtime->first_hook + HOOK_COUNT, &code) &&
        code.size == sizeof return_null && memcmp(code.bytes, return_null, sizeof return_null) == 0)
        add(functions, "__cudaGetProcAddress", code);
    return true;
}

// The functions that are not listed matter too: a jump must not reach into one.
static bool leaves_padding(const struct runtime *runtime, size_t index) {
    struct redirect_code code, next;
    return redirect_image_function(runtime->image, index, &code) &&
           (code.size >= REDIRECT_FUNCTION_ALIGNMENT ||
            (redirect_image_function(runtime->image, index + 1, &next) &&
             next.address - code.address >= REDIRECT_FUNCTION_ALIGNMENT));
}

static const char *list_functions(const struct runtime *runtime, struct redirect_functions *functions) {
    size_t api_count = runtime->api_end - runtime->api_begin;
    functions->items = calloc(api_count + HOOK_COUNT + 1, sizeof *functions->items);
    if (!functions->items) return "memory ran out";
    if (!is_api_whole(runtime) || !list_api(runtime, functions) ||
        !leaves_padding(runtime, runtime->api_end - 1))
        return "it is stripped, and Heddle cannot name all of its functions";
    if (!list_hooks(runtime, functions) ||
        !leaves_padding(runtime, runtime->first_hook + functions->count - api_count - 1))
        return "it is stripped, and its registration functions are not laid out as in CUDA 12.0 to 13.2";
    redirect_functions_sort(*functions);
    return NULL;
}

bool redirect_scan_next(struct redirect_scan *scan, const struct redirect_image *image) {
    struct runtime runtime = {.image = image};
    // Steps of this length cannot miss the API, and touch few pages of a large library.
    for (size_t count = redirect_image_function_count(image); scan->next < count;) {
        bool is_found = find_api(&runtime, scan->next) && find_hooks(&runtime);
        scan->next = runtime.api_end + SHORTEST_API;
        if (!is_found) continue;
        scan->functions = (struct redirect_functions){0};
        scan->obstacle = list_functions(&runtime, &scan->functions);
        if (scan->obstacle) scan->functions.count = 0;
        return true;
    }
    return false;
}
