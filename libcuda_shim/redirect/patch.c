#include "libcuda_shim/redirect/patch.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LOAD_SIZE = 10 }; // movabs

static uint8_t *write_load(uint8_t *code, const uint8_t opcode[2], uintptr_t value) {
    memcpy(code, opcode, 2);
    memcpy(code + 2, &value, sizeof value);
    return code + LOAD_SIZE;
}

// r11 carries no argument, and a caller expects to lose it.
static void write_jump(uint8_t *code, uintptr_t target) {
    static const uint8_t load_r11[] = {0x49, 0xBB}, jump_r11[] = {0x41, 0xFF, 0xE3};
    _Static_assert(LOAD_SIZE + sizeof jump_r11 == REDIRECT_JUMP_SIZE, "the plan leaves room for this");
    memcpy(write_load(code, load_r11, target), jump_r11, sizeof jump_r11);
}

// An entry point that our list lacks jumps to a refusal: code that passes on the name stored after it.
static size_t refusal_size(const struct redirect_site *site) {
    return site->target ? 0 : LOAD_SIZE + REDIRECT_JUMP_SIZE + strlen(site->function.name) + 1;
}

static bool make_refusals(const struct redirect_plan *plan, const struct shim_core *core,
                          uint8_t **refusals) {
    static const uint8_t load_rdi[] = {0x48, 0xBF};
    size_t size = 0;
    for (size_t i = 0; i < plan->count; i++)
        size += refusal_size(&plan->sites[i]);
    if (size == 0) return true;

    uint8_t *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED) return false;
    *refusals = code;
    for (const struct redirect_site *site = plan->sites; site < plan->sites + plan->count; site++) {
        if (site->target) continue;
        uint8_t *name = code + LOAD_SIZE + REDIRECT_JUMP_SIZE;
        memcpy(name, site->function.name, strlen(site->function.name) + 1);
        write_jump(write_load(code, load_rdi, (uintptr_t)name), (uintptr_t)core->refuse_cudart);
        code += refusal_size(site);
    }
    return mprotect(*refusals, size, PROT_READ | PROT_EXEC) == 0;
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
    uint8_t *refusal = NULL;
    if (!make_refusals(plan, core, &refusal)) return "the system gives no executable memory";

    // The pages stay executable throughout: they may be shared with functions that we call, such as memcpy.
    uintptr_t start = (object->dlpi_addr + first) & -(uintptr_t)sysconf(_SC_PAGESIZE);
    size_t size = object->dlpi_addr + last + REDIRECT_JUMP_SIZE - start;
    if (mprotect((void *)start, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return "the system forbids changing a program's code";
    for (const struct redirect_site *site = plan->sites; site < plan->sites + plan->count; site++) {
        uint8_t *code = (uint8_t *)(object->dlpi_addr + site->function.address);
        write_jump(code, site->target ? (uintptr_t)site->target : (uintptr_t)refusal);
        if (!site->target) refusal += refusal_size(site);
    }
    mprotect((void *)start, size, PROT_READ | PROT_EXEC | (segment->p_flags & PF_W ? PROT_WRITE : 0));
    return NULL;
}
