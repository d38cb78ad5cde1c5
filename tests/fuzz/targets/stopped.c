#include "tests/fuzz/targets/stopped.h"

#include "frontend/parse.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { MEMORY_SIZE = 1024, SHOWN_CHILDREN = 10 };
static const uint64_t memory_address = 0x7000000000;

static bool stops_before(void *data, const struct emu_moment *moment) {
    (void)data, (void)moment;
    return true;
}

static const struct emu_host_function *find_nothing(void *data, const struct ptx_function *declaration) {
    (void)data, (void)declaration;
    return NULL;
}

// A unit that says 0 is made as long as its section, so that mutations can add bytes and take them away.
static void set_unit_length(struct ptx_module *module) {
    static const uint32_t unset = 0;
    PTX_EACH (section, module->sections) {
        uint32_t length = section->bytes.count - (uint32_t)sizeof length;
        if (strcmp(section->name, ".debug_info") == 0 && section->bytes.count >= sizeof length &&
            memcmp(section->bytes.items, &unset, sizeof unset) == 0)
            memcpy(section->bytes.items, &length, sizeof length);
    }
}

// Every variable and pointer leads to the same memory.
static bool compile(struct fuzz_stopped *stopped) {
    const struct ptx_function *kernel = ptx_find_function(stopped->module, "k");
    if (!kernel || !kernel->is_kernel || !kernel->is_defined ||
        stopped->module->variables.count > PTX_COUNT(stopped->addresses))
        return false;
    for (size_t index = 0; index < PTX_COUNT(stopped->addresses); index++)
        stopped->addresses[index] = memory_address;
    static struct emu_linkage linkage;
    linkage = (struct emu_linkage){1, stopped->addresses, memory_address, MEMORY_SIZE, find_nothing, NULL};
    struct ptx_diagnostics diagnostics = {0};
    stopped->program = emu_compile(stopped->module, kernel, &linkage,
                                   (struct emu_compile_options){.debuggable = true}, &diagnostics);
    ptx_diagnostics_free(&diagnostics);
    return stopped->program &&
           emu_program_resources(stopped->program)->parameter_size == sizeof memory_address;
}

static void start(struct fuzz_stopped *stopped) {
    stopped->memory = malloc(MEMORY_SIZE);
    stopped->map = emu_address_map_create();
    FUZZ_REQUIRE(stopped->memory && stopped->map);
    const uint64_t pattern[] = {memory_address, 0x3f800000fffffff9, 0x0a6f6c6c6568, 0};
    for (size_t at = 0; at < MEMORY_SIZE; at += sizeof pattern)
        memcpy(stopped->memory + at, pattern, sizeof pattern);
    emu_address_map_add(stopped->map,
                        (struct emu_range){memory_address, MEMORY_SIZE, stopped->memory, .read_only = false});
    stopped->launch = emu_launch_create(&(struct emu_launch_config){.program = stopped->program,
                                                                    .memory = stopped->map,
                                                                    .grid = {1, 1, 1},
                                                                    .block = {4, 2, 1},
                                                                    .parameters = &memory_address,
                                                                    .sm_count = 1,
                                                                    .resident_blocks = 1,
                                                                    .stack_size = 1024,
                                                                    .workers = 1});
    FUZZ_REQUIRE(stopped->launch);
    stopped->scope = (struct debug_scope){
        emu_machine_create(stopped->launch, (struct emu_monitor){.stops_before = stops_before}),
        stopped->module, .activation.thread.thread = 5};
}

bool fuzz_stop(struct fuzz_stopped *stopped, const char *text, size_t size) {
    struct ptx_diagnostics diagnostics = {0};
    *stopped = (struct fuzz_stopped){
        .module = ptx_parse(&(struct ptx_source){"fuzz.ptx", text, size}, &diagnostics)};
    ptx_diagnostics_free(&diagnostics);
    if (!stopped->module || !compile(stopped)) return false;
    set_unit_length(stopped->module);
    start(stopped);
    struct emu_machine *machine = stopped->scope.machine;
    if (!machine) return false;
    PTX_EACH (function, stopped->module->functions)
        PTX_EACH (instruction, (*function)->instructions)
            if (instruction->opcode == PTX_OP_MEMBAR) emu_machine_mark(machine, instruction);
    return emu_machine_run(machine, NULL) == EMU_HALT_ASKED;
}

void fuzz_stopped_free(struct fuzz_stopped *stopped) {
    if (stopped->scope.machine) emu_machine_destroy(stopped->scope.machine);
    emu_launch_destroy(stopped->launch);
    if (stopped->map) emu_address_map_destroy(stopped->map);
    if (stopped->program) emu_program_free(stopped->program);
    ptx_module_free(stopped->module);
    free(stopped->memory);
}

void fuzz_show(struct debug_evaluator *evaluator, const struct debug_scope *scope,
               const struct debug_value *value, char format, unsigned depth) {
    struct debug_failure failure;
    uint64_t bits, size;
    debug_value_print(fuzz_sink(), scope, value, (struct debug_format){.letter = format});
    debug_value_print_type(fuzz_sink(), value, true);
    debug_value_bits(value, &bits, &failure);
    debug_value_place(value, &bits, &size);
    for (uint64_t index = 0; depth && index < SHOWN_CHILDREN && index < debug_value_child_count(value);
         index++) {
        struct debug_named_value child;
        if (debug_value_child(evaluator, scope, value, index, &child, &failure))
            fuzz_show(evaluator, scope, child.value, format, depth - 1);
    }
}
