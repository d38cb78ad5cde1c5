#include "libcuda_shim/redirect/patch.h"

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

// Each entry point jumps to a gate, which notes the entrance and goes on to the core. The names follow the
// gates.
struct gate {
    uint8_t code[48];
    struct shim_entrance entrance;
};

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

static const struct gate *make_gates(const struct redirect_plan *plan, const struct shim_core *core) {
    size_t size = plan->count * sizeof(struct gate);
    for (size_t i = 0; i < plan->count; i++)
        size += strlen(plan->sites[i].function.name) + 1;
    struct gate *gates = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (gates == MAP_FAILED) return NULL;

    char *name = (char *)(gates + plan->count);
    for (size_t i = 0; i < plan->count; i++) {
        gates[i].entrance = (struct shim_entrance){gates, name};
        name = stpcpy(name, plan->sites[i].function.name) + 1;
        write_gate(&gates[i], &plan->sites[i], core);
    }
    if (mprotect(gates, size, PROT_READ | PROT_EXEC) == 0) return gates;
    munmap(gates, size);
    return NULL;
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

const char *redirect_patch(const struct dl_phdr_info *object, const struct redirect_plan *plan,
                           const struct shim_core *core) {
    uint64_t first = plan->sites[0].function.address, last = plan->sites[plan->count - 1].function.address;
    const Elf64_Phdr *segment = find_code(object, first, last);
    if (!segment) return "its symbols point outside its code";
    const struct gate *gates = make_gates(plan, core);
    if (!gates) return "the system gives no executable memory";
    core->follow_entrances(take_entrance);

    // The pages stay executable throughout: they may be shared with functions that we call, such as memcpy.
    uintptr_t start = (object->dlpi_addr + first) & -(uintptr_t)sysconf(_SC_PAGESIZE);
    size_t size = object->dlpi_addr + last + REDIRECT_JUMP_SIZE - start;
    if (mprotect((void *)start, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return "the system forbids changing a program's code";
    for (size_t i = 0; i < plan->count; i++)
        write_jump((uint8_t *)(object->dlpi_addr + plan->sites[i].function.address),
                   (uintptr_t)gates[i].code);
    mprotect((void *)start, size, PROT_READ | PROT_EXEC | (segment->p_flags & PF_W ? PROT_WRITE : 0));
    return NULL;
}
