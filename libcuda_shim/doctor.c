// The shim's half of `heddle doctor`. It plans what the redirector would do to a file, and looks up the
// file's calls in the core's own tables. It is part of the `heddle` program, and of no library.
#include "libcuda_shim/closed.h"
#include "libcuda_shim/common/visible.h"
#include "libcuda_shim/redirect/plan.h"
#include "runtime/cli/doctor/shim.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
enum { CAN_REDIRECT = true };
#else
enum { CAN_REDIRECT = false };
#endif

static const char use_shared_runtime[] = "build it with CUDA 12 or 13, and link it with `-cudart shared`";

struct examination {
    struct doctor_report *report;
    const struct shim_core *core;
    const struct doctor_files *files;
    const struct doctor_file *file;
};

const struct shim_core *doctor_shim_open(const char *preload) {
    const char *front = strrchr(preload, ':') + 1;
    char path[PATH_MAX + sizeof "/libheddle_core.so"];
    snprintf(path, sizeof path, "%.*s/libheddle_core.so", (int)(strrchr(front, '/') - front), front);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct shim_core *core = library ? dlsym(library, "heddle_shim_core") : NULL;
    if (!core) gpgpu_message("error: %s; install Heddle again", dlerror());
    return core;
}

unsigned doctor_shim_visible_devices(struct gpgpu_context *context) {
    return shim_visible_choose(context).count;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// The major version in a shared runtime's file name, where a wheel may have put a hash too; else 0.
static unsigned long runtime_version(const char *path) {
    const char *name = basename(path), *suffix = strstr(name, ".so.");
    return starts_with(name, "libcudart") && suffix ? strtoul(suffix + strlen(".so."), NULL, 10) : 0;
}

enum doctor_origin doctor_shim_judge_library(struct doctor_report *report, const char *name) {
    const char *product = shim_closed_product(name);
    if (product)
        doctor_problem(report, "skip the code that calls it, or replace that with kernels built from source",
                       "%s (%s) is a closed library, which loads but cannot start", product, name);
    if (product || shim_closed_is_compiler(name)) return DOCTOR_VENDOR;
    return runtime_version(name) || starts_with(basename(name), "libcuda.so") ? DOCTOR_REPLACED
                                                                              : DOCTOR_ORDINARY;
}

static bool is_refused(const struct shim_core *core, unsigned api, const char *symbol) {
    const char *suffix = strstr(symbol, "_pt");
    size_t length = suffix ? (size_t)(suffix - symbol) : strlen(symbol);
    struct shim_description row;
    for (unsigned i = 0; core->describe(i, &row); i++)
        if (row.api & api && strncmp(row.name, symbol, length) == 0 && !row.name[length])
            return row.mark.support == SHIM_SUPPORT_REFUSED;
    return true;
}

static void report_refusal(const struct examination *examination, const char *name) {
    doctor_problem(examination->report, "avoid that call, or let the program carry on after `not supported`",
                   "it uses %s, which Heddle refuses", name);
}

// ---- Through the loader

static bool is_defined_anywhere(const struct doctor_files *files, const char *name) {
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].kind != DOCTOR_UNFIT && doctor_file_defines(&files->items[i], name)) return true;
    return false;
}

// Returns whether the file imports any of the API's functions.
static bool examine_imports(const struct examination *examination, unsigned api) {
    const char *prefix = api == SHIM_DRIVER ? "cu" : "cuda";
    bool has_any = false;
    for (size_t i = 0; i < examination->file->symbols.count; i++) {
        struct doctor_symbol symbol = doctor_file_symbol(examination->file, i);
        const char *name = symbol.name + strspn(symbol.name, "_");
        if (symbol.is_defined || !starts_with(name, prefix)) continue;
        char initial = name[strlen(prefix)];
        if (examination->core->find(api, symbol.name)) {
            has_any = true;
            if (is_refused(examination->core, api, symbol.name)) report_refusal(examination, symbol.name);
        } else if (initial >= 'A' && initial <= 'Z' && !symbol.is_weak && !starts_with(name, "cuFile") &&
                   !is_defined_anywhere(examination->files, symbol.name)) {
            doctor_problem(examination->report, "avoid that call, or use an older toolkit",
                           "it uses %s, which neither Heddle nor its libraries have", symbol.name);
        }
    }
    return has_any;
}

static bool examine_shared_runtime(const struct examination *examination) {
    unsigned long version = 0;
    for (size_t i = 0; !version && i < examination->file->dynamic.count; i++) {
        const char *needed = doctor_file_dynamic_name(examination->file, i, DT_NEEDED);
        if (needed) version = runtime_version(needed);
    }
    if (!version) {
        // A library may leave the runtime to the program that loads it.
        if (!doctor_file_imports(examination->file, "__cudaRegisterFatBinary")) return false;
        doctor_fact(examination->report, "CUDA: a shared runtime, which it does not name");
        examine_imports(examination, SHIM_CUDART);
        return true;
    }
    doctor_fact(examination->report, "CUDA: the shared runtime of toolkit %lu", version);
    if (version == 12 || version == 13)
        examine_imports(examination, version == 12 ? SHIM_CUDART12 : SHIM_CUDART13);
    else
        doctor_problem(examination->report, "build it with CUDA 12 or 13",
                       "Heddle does not stand in for that runtime");
    return true;
}

static bool mentions(const struct doctor_file *file, const char *text) {
    return memmem(file->bytes, file->size, text, strlen(text)) != NULL;
}

static bool examine_opened_library(const struct examination *examination) {
    const struct doctor_file *file = examination->file;
    if (!doctor_file_imports(file, "dlopen") ||
        !(mentions(file, "libcuda.so") || mentions(file, "libcudart.so")))
        return false;
    doctor_fact(examination->report, "CUDA: perhaps through dlopen, so its calls cannot be listed");
    return true;
}

// ---- A static runtime

static void make_image(struct redirect_image *image, const struct doctor_file *file, const uint8_t *bytes) {
    *image = (struct redirect_image){0};
    for (size_t i = 0; i < file->segment_count; i++) {
        Elf64_Phdr segment = doctor_file_segment(file, i);
        if (segment.p_filesz) redirect_image_add(image, &segment, bytes + segment.p_offset);
    }
}

// What the references in a file's code show of its runtime.
struct usage {
    const struct redirect_plan *plan;
    const struct redirect_image *image;
    struct redirect_function version_query;
    unsigned version; // as in 13000; 0 if it is not found
    bool *is_used;    // for each site
};

// cudaRuntimeGetVersion calls a function that soon stores the constant through its argument.
static unsigned stored_version(const struct redirect_image *image, uint64_t function) {
    enum { REACH = 16, STORE_SIZE = 6, OLDEST = 12000, NEWEST = 30000 };
    static const uint8_t store[] = {0xC7, 0x07};
    const uint8_t *code = redirect_image_bytes(image, function, REACH + STORE_SIZE);
    const uint8_t *found = code ? memmem(code, REACH, store, sizeof store) : NULL;
    uint32_t value = 0;
    if (found) memcpy(&value, found + sizeof store, sizeof value);
    return value >= OLDEST && value < NEWEST ? value : 0;
}

static int compare_site(const void *address, const void *site) {
    uint64_t left = *(const uint64_t *)address,
             right = ((const struct redirect_site *)site)->function.address;
    return (left > right) - (left < right);
}

// Every entry point is linked in, so only a reference from outside the runtime shows that one is used.
static void note_reference(void *data, uint64_t from, uint64_t to) {
    struct usage *usage = data;
    if (!usage->version && from - usage->version_query.address < usage->version_query.size)
        usage->version = stored_version(usage->image, to);
    const struct redirect_site *first = usage->plan->sites, *last = first + usage->plan->count - 1;
    if (from >= first->function.address && from < last->function.address + last->function.size) return;
    const struct redirect_site *site = bsearch(&to, first, usage->plan->count, sizeof *first, compare_site);
    if (site) usage->is_used[site - first] = true;
}

static void examine_usage(const struct examination *examination, const struct redirect_plan *plan,
                          const struct redirect_image *image, const char *kind) {
    struct usage usage = {plan, image, .is_used = calloc(plan->count + 1, sizeof(bool))};
    if (!usage.is_used) {
        doctor_invalid(examination->report, NULL, "out of memory");
        return;
    }
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(plan->sites[i].function.name, "cudaRuntimeGetVersion") == 0)
            usage.version_query = plan->sites[i].function;
    if (plan->count) redirect_image_visit_references(image, note_reference, &usage);

    if (usage.version)
        doctor_fact(examination->report, "CUDA: the %s runtime of toolkit %u.%u", kind, usage.version / 1000,
                    usage.version % 1000 / 10);
    else
        doctor_fact(examination->report, "CUDA: the %s runtime of toolkit %s", kind,
                    plan->api == SHIM_CUDART12 ? "12" : "13 or later");
    for (size_t i = 0; i < plan->count; i++) {
        const char *name = plan->sites[i].function.name;
        if (usage.is_used[i] && is_refused(examination->core, plan->api, name))
            report_refusal(examination, name);
    }
    free(usage.is_used);
}

// Frees the plan.
static void examine_plan(const struct examination *examination, struct redirect_plan *plan,
                         const char *obstacle, const struct redirect_image *image, const char *kind) {
    const struct doctor_file *program = examination->files->items;
    if (!obstacle && !CAN_REDIRECT) obstacle = "the host is not x86-64";
    if (obstacle) {
        doctor_problem(examination->report, use_shared_runtime,
                       "its static CUDA runtime cannot be redirected: %s", obstacle);
    } else {
        examine_usage(examination, plan, image, kind);
        if (examination->file != program && doctor_file_defines(program, "__gmon_start__"))
            doctor_problem(examination->report, "leave out -pg, or link the library with `-cudart shared`",
                           "its static CUDA runtime cannot be redirected: the program is built with -pg");
    }
    free(plan->sites);
}

static bool examine_stripped_runtimes(const struct examination *examination) {
    uint8_t *bytes = doctor_file_relocated(examination->file);
    if (!bytes) {
        doctor_invalid(examination->report, NULL, "out of memory");
        return true;
    }
    struct redirect_image image;
    make_image(&image, examination->file, bytes);
    bool is_found = false;
    for (struct redirect_scan scan = {0}; redirect_scan_next(&scan, &image); free(scan.functions.items)) {
        struct redirect_plan plan;
        examine_plan(examination, &plan, redirect_plan_scanned(&plan, &scan, examination->core), &image,
                     "stripped static");
        is_found = true;
    }
    free(bytes);
    return is_found;
}

// Takes the same steps as redirect/hook.c.
static bool examine_static_runtime(const struct examination *examination) {
    const struct doctor_file *file = examination->file;
    if (!doctor_file_imports(file, "dlopen")) return false;
    struct redirect_symbols symbols;
    if (!redirect_symbols_read(&symbols, file->bytes, file->size) || !redirect_holds_cudart(&symbols))
        return doctor_file_imports(file, "mkfifo") && doctor_file_imports(file, "shm_unlink") &&
               examine_stripped_runtimes(examination);
    struct redirect_image image;
    make_image(&image, file, file->bytes);
    struct redirect_plan plan;
    examine_plan(examination, &plan, redirect_plan(&plan, &symbols, examination->core), &image, "static");
    return true;
}

void doctor_shim_examine(struct doctor_report *report, const struct shim_core *core,
                         const struct doctor_files *files, const struct doctor_file *file) {
    struct examination examination = {report, core, files, file};
    bool has_runtime = examine_static_runtime(&examination);
    has_runtime |= examine_shared_runtime(&examination);
    if (!has_runtime && file->registers_modules)
        doctor_problem(report, use_shared_runtime,
                       "it has device code, but Heddle does not recognise its CUDA runtime");
    bool has_driver = examine_imports(&examination, SHIM_DRIVER);
    if (has_driver)
        doctor_fact(report, "CUDA: the driver API; modules that it loads as it runs are not examined");
    if (has_runtime || has_driver || file->registers_modules || examine_opened_library(&examination))
        report->saw_cuda = true;
    else if (file == files->items)
        doctor_fact(report, "CUDA: none seen in this file");
}
