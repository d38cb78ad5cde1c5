#include "libcuda_shim/redirect/patch.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LOAD_SIZE = 10 }; // movabs

// r11 carries no argument, and a caller expects to lose it.
static const uint8_t load_r11[] = {0x49, 0xBB};

static uint8_t *write_load(uint8_t *code, const uint8_t opcode[2], uintptr_t value) {
    memcpy(code, opcode, 2);
    memcpy(code + 2, &value, sizeof value);
    return code + LOAD_SIZE;
}

static void write_jump(uint8_t *code, uintptr_t target) {
    static const uint8_t jump_r11[] = {0x41, 0xFF, 0xE3};
    _Static_assert(LOAD_SIZE + sizeof jump_r11 == REDIRECT_JUMP_SIZE, "the plan leaves room for this");
    memcpy(write_load(code, load_r11, target), jump_r11, sizeof jump_r11);
}

// A gate's code writes this at a fixed distance from the thread pointer.
static _Thread_local const struct shim_entrance *last_entrance __attribute__((tls_model("initial-exec")));

static const struct shim_entrance *take_entrance(void) {
    const struct shim_entrance *entrance = last_entrance;
    last_entrance = NULL;
    return entrance;
}

// Each entry point jumps to a gate, which notes the entrance and goes on to the core.
struct gate {
    uint8_t code[48];
    struct shim_entrance entrance;
};

// The gates of one runtime, and then their names.
struct gatehouse {
    struct gatehouse *next;
    size_t size, count;
    uintptr_t first_site;
    struct gate gates[];
};

static struct {
    pthread_mutex_t lock;
    struct gatehouse *first;
    uint64_t last_copy;
} gatehouses = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void write_gate(struct gate *gate, const struct redirect_site *site, const struct shim_core *core) {
    static const uint8_t store_r11_in_thread[] = {0x64, 0x4C, 0x89, 0x1C, 0x25}, load_rdi[] = {0x48, 0xBF};
    int32_t distance = (int32_t)((uintptr_t)&last_entrance - (uintptr_t)__builtin_thread_pointer());
    uint8_t *code = write_load(gate->code, load_r11, (uintptr_t)&gate->entrance);
    code = mempcpy(code, store_r11_in_thread, sizeof store_r11_in_thread);
    code = mempcpy(code, &distance, sizeof distance);
    // An entry point that our list lacks is refused by its name.
    if (!site->target) code = write_load(code, load_rdi, (uintptr_t)gate->entrance.name);
    write_jump(code, site->target ? (uintptr_t)site->target : (uintptr_t)core->refuse_cudart);
}

// The executable segment in which jumps at `first` and at `last` both fit.
static const Elf64_Phdr *find_code(const struct dl_phdr_info *object, uint64_t first, uint64_t last) {
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            segment->p_filesz >= REDIRECT_JUMP_SIZE && first >= segment->p_vaddr &&
            last - segment->p_vaddr <= segment->p_filesz - REDIRECT_JUMP_SIZE)
            return segment;
    }
    return NULL;
}

static int leads_to_gatehouse(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    const struct gatehouse *house = data;
    uint8_t jump[REDIRECT_JUMP_SIZE];
    write_jump(jump, (uintptr_t)house->gates[0].code);
    uint64_t place = house->first_site - object->dlpi_addr;
    return find_code(object, place, place) && memcmp((void *)house->first_site, jump, sizeof jump) == 0;
}

// Returns it writable. That of a closed library is used again, but never unmapped or laid out anew, because a
// thread may still hold one of its entrances.
static struct gatehouse *find_gatehouse(size_t size, size_t count) {
    struct gatehouse *house = gatehouses.first;
    while (house &&
           (house->size != size || house->count != count || dl_iterate_phdr(leads_to_gatehouse, house)))
        house = house->next;
    if (house) return mprotect(house, size, PROT_READ | PROT_WRITE) == 0 ? house : NULL;
    house = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (house == MAP_FAILED) return NULL;
    *house = (struct gatehouse){.next = gatehouses.first, .size = size, .count = count};
    return gatehouses.first = house;
}

static const struct gate *make_gates(const struct dl_phdr_info *object, const struct redirect_plan *plan,
                                     const struct shim_core *core) {
    size_t size = sizeof(struct gatehouse) + plan->count * sizeof(struct gate);
    for (size_t i = 0; i < plan->count; i++)
        size += strlen(plan->sites[i].function.name) + 1;
    struct gatehouse *house = find_gatehouse(size, plan->count);
    if (!house) return NULL;

    house->first_site = object->dlpi_addr + plan->sites[0].function.address;
    uint64_t copy = ++gatehouses.last_copy;
    char *name = (char *)(house->gates + plan->count);
    for (size_t i = 0; i < plan->count; i++) {
        house->gates[i].entrance = (struct shim_entrance){copy, name};
        name = stpcpy(name, plan->sites[i].function.name) + 1;
        write_gate(&house->gates[i], &plan->sites[i], core);
    }
    return mprotect(house, size, PROT_READ | PROT_EXEC) == 0 ? house->gates : NULL;
}

// gdb puts one at the start of a function, or after `push %rbp; mov %rsp, %rbp`. When it next stops, it
// writes the byte that it displaced into the middle of our jump.
static void warn_of_breakpoint(const uint8_t *code, const char *name) {
    static const uint8_t landing[] = {0xF3, 0x0F, 0x1E, 0xFA}, prologue[] = {0x55, 0x48, 0x89, 0xE5};
    enum { BREAKPOINT = 0xCC };
    if (memcmp(code, landing, sizeof landing) == 0) code += sizeof landing;
    if (memcmp(code, prologue, sizeof prologue) == 0) code += sizeof prologue;
    if (*code == BREAKPOINT)
        fprintf(
            stderr,
            "heddle: warning: a debugger's breakpoint lies in the code of %s that Heddle replaces, so calls "
            "of it may crash; delete it, run again, and set it once the program has reached main\n",
            name);
}

static const char *patch(const struct dl_phdr_info *object, const struct redirect_plan *plan,
                         const struct shim_core *core) {
    uint64_t first = plan->sites[0].function.address, last = plan->sites[plan->count - 1].function.address;
    const Elf64_Phdr *segment = find_code(object, first, last);
    if (!segment) return "its symbols point outside its code";
    const struct gate *gates = make_gates(object, plan, core);
    if (!gates) return "the system gives no executable memory";
    core->follow_entrances(take_entrance);

    // The pages stay executable throughout: they may be shared with functions that we call, such as memcpy.
    uintptr_t start = (object->dlpi_addr + first) & -(uintptr_t)sysconf(_SC_PAGESIZE);
    size_t size = object->dlpi_addr + last + REDIRECT_JUMP_SIZE - start;
    if (mprotect((void *)start, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return "the system forbids changing a program's code";
    for (size_t i = 0; i < plan->count; i++) {
        uint8_t *code = (uint8_t *)(object->dlpi_addr + plan->sites[i].function.address);
        warn_of_breakpoint(code, gates[i].entrance.name);
        write_jump(code, (uintptr_t)gates[i].code);
    }
    mprotect((void *)start, size, PROT_READ | PROT_EXEC | (segment->p_flags & PF_W ? PROT_WRITE : 0));
    return NULL;
}

const char *redirect_patch(const struct dl_phdr_info *object, const struct redirect_plan *plan,
                           const struct shim_core *core) {
    pthread_mutex_lock(&gatehouses.lock);
    const char *obstacle = patch(object, plan, core);
    pthread_mutex_unlock(&gatehouses.lock);
    return obstacle;
}
