// Catches each object before its constructors run, and redirects a static CUDA runtime in it to Heddle.
//
// This runs in every process under the preload, possibly before our own constructors, so it keeps no state
// and rules most objects out without a system call.
#include "libcuda_shim/closed.h"
#include "libcuda_shim/front/front.h"
#include "libcuda_shim/redirect/patch.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct search {
    uintptr_t address;
    struct dl_phdr_info object;
};

static int find_owner(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct search *search = data;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz) {
            search->object = (struct dl_phdr_info){.dlpi_addr = object->dlpi_addr,
                                                   .dlpi_name = object->dlpi_name,
                                                   .dlpi_phdr = object->dlpi_phdr,
                                                   .dlpi_phnum = object->dlpi_phnum};
            return 1;
        }
    }
    return 0;
}

static bool is_program(const struct dl_phdr_info *object) {
    return object->dlpi_name[0] == '\0';
}

// The value of a tag in the dynamic section, which the loader has already relied on; 0 if it is absent.
static uint64_t dynamic_value(const struct dl_phdr_info *object, int64_t tag) {
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
        const Elf64_Dyn *entry = (const Elf64_Dyn *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
}

static const char *dynamic_names(const struct dl_phdr_info *object) {
    uintptr_t address = dynamic_value(object, DT_STRTAB);
    if (address == 0) return NULL;
    // The loader relocates the dynamic section only where it is writable.
    return (const char *)(address < object->dlpi_addr ? address + object->dlpi_addr : address);
}

static bool imports(const struct dl_phdr_info *object, const char *name) {
    return memmem(dynamic_names(object), dynamic_value(object, DT_STRSZ), name, strlen(name) + 1) != NULL;
}

// A runtime must import dlopen to reach the driver. A shared one, our own fronts too, needs no patching. A
// closed library could not run anyway, and its thousands of modules would only slow the program's start.
static bool may_hold_cudart(const struct dl_phdr_info *object) {
    if (!dynamic_names(object)) return false;
    const char *soname = dynamic_names(object) + dynamic_value(object, DT_SONAME);
    if (strncmp(soname, "libcudart.so", strlen("libcudart.so")) == 0) return false;
    return !shim_closed_product(object->dlpi_name) && imports(object, "dlopen");
}

// The obstacle is told only if the runtime is then used.
static void carry_out(const struct dl_phdr_info *object, struct redirect_plan *plan, const char *obstacle,
                      const struct shim_core *core) {
    if (!obstacle) obstacle = redirect_patch(object, plan, core);
    if (obstacle) core->note_obstacle(object->dlpi_name, obstacle);
    free(plan->sites);
}

// Returns whether the file at `path` is the one that was loaded, and its symbols name a runtime.
static bool redirect_by_symbols(const struct dl_phdr_info *object, const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    struct stat status;
    void *file = MAP_FAILED;
    if (fstat(descriptor, &status) == 0)
        file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (file == MAP_FAILED) return false;

    struct redirect_symbols symbols;
    bool is_found =
        redirect_symbols_read(&symbols, file, status.st_size) &&
        symbols.segment_count == object->dlpi_phnum &&
        memcmp(symbols.segments, object->dlpi_phdr, object->dlpi_phnum * sizeof(Elf64_Phdr)) == 0 &&
        redirect_holds_cudart(&symbols);
    const struct shim_core *core = is_found ? front_core() : NULL;
    struct redirect_plan plan;
    if (core) carry_out(object, &plan, redirect_plan(&plan, &symbols, core), core);
    munmap(file, status.st_size);
    return is_found;
}

static void redirect_by_scanning(const struct dl_phdr_info *object) {
    // The runtime has always imported these two, and little else does.
    if (!imports(object, "mkfifo") || !imports(object, "shm_unlink")) return;
    struct redirect_image image;
    redirect_image_of_loaded(&image, object);
    for (struct redirect_scan scan = {0}; redirect_scan_next(&scan, &image); free(scan.functions.items)) {
        const struct shim_core *core = front_core();
        struct redirect_plan plan;
        if (core) carry_out(object, &plan, redirect_plan_scanned(&plan, &scan, core), core);
    }
}

static void redirect_object(const struct dl_phdr_info *object) {
    if (!may_hold_cudart(object)) return;
    int saved_errno = errno;
    // The second name serves where there is no /proc, and for `ld.so PROGRAM`.
    bool is_found = is_program(object) ? redirect_by_symbols(object, "/proc/self/exe") ||
                                             redirect_by_symbols(object, program_invocation_name)
                                       : redirect_by_symbols(object, object->dlpi_name);
    if (!is_found) redirect_by_scanning(object);
    errno = saved_errno;
}

// Every object's _init calls this hook of gprof's, if anything defines it.
__attribute__((visibility("default"))) void __gmon_start__(void);
void __gmon_start__(void) {
    struct search search = {.address = (uintptr_t)__builtin_return_address(0)};
    if (dl_iterate_phdr(find_owner, &search) && !is_program(&search.object)) redirect_object(&search.object);

    // A weak reference cannot name the next definition, and a failed dlsym leaves an error for dlerror.
    shim_function *next;
    *(void **)&next = dlsym(RTLD_NEXT, "__gmon_start__");
    if (next)
        next();
    else
        dlerror();
}

// The program is handled here, because one built with -pg has a __gmon_start__ of its own.
__attribute__((constructor)) static void redirect_program(void) {
    struct search search = {.address = getauxval(AT_ENTRY)};
    if (dl_iterate_phdr(find_owner, &search)) redirect_object(&search.object);
}
