#include "tests/fuzz/targets/stopped.h"

#include "frontend/parse.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { MEMORY_SIZE = 1024, MOST_VARIABLES = 16, SHOWN_CHILDREN = 10 };
static const uint64_t memory_address = 0x7000000000;

static struct ptx_module *module, original;
static struct emu_program *program;

static bool stops_before(void *data, const struct emu_moment *moment) {
    (void)data, (void)moment;
    return true;
}

// A unit that says 0 is made as long as its section, so that mutations can add bytes and take them away.
static void set_unit_length(void) {
    static const uint32_t unset = 0;
    PTX_EACH (section, module->sections) {
        uint32_t length = section->bytes.count - (uint32_t)sizeof length;
        if (strcmp(section->name, ".debug_info") == 0 && section->bytes.count >= sizeof length &&
            memcmp(section->bytes.items, &unset, sizeof unset) == 0)
            memcpy(section->bytes.items, &length, sizeof length);
    }
}

// Every variable and pointer leads to the same memory.
static void load(void) {
    static uint64_t addresses[MOST_VARIABLES];
    static struct emu_linkage linkage;
    struct fuzz_seed file = fuzz_read("tests/fuzz/seeds/debug.ptx");
    struct ptx_diagnostics diagnostics = {0};
    module = ptx_parse(&(struct ptx_source){"debug.ptx", file.bytes, file.size}, &diagnostics);
    free(file.bytes);
    FUZZ_REQUIRE(module && module->variables.count <= MOST_VARIABLES);
    original = *module;
    for (size_t index = 0; index < MOST_VARIABLES; index++)
        addresses[index] = memory_address;
    linkage = (struct emu_linkage){1, addresses, memory_address, .constant_size = MEMORY_SIZE};
    program = emu_compile(module, ptx_find_function(module, "k"), &linkage,
                          (struct emu_compile_options){.debuggable = true}, &diagnostics);
    FUZZ_REQUIRE(program);
}

static struct fuzz_stop start(void) {
    struct fuzz_stop stop = {.map = emu_address_map_create(), .memory = malloc(MEMORY_SIZE)};
    FUZZ_REQUIRE(stop.memory && stop.map);
    const uint64_t pattern[] = {memory_address, 0x3f800000fffffff9, 0x0a6f6c6c6568, 0};
    for (size_t at = 0; at < MEMORY_SIZE; at += sizeof pattern)
        memcpy(stop.memory + at, pattern, sizeof pattern);
    emu_address_map_add(stop.map,
                        (struct emu_range){memory_address, MEMORY_SIZE, stop.memory, .read_only = false});
    stop.launch = emu_launch_create(&(struct emu_launch_config){.program = program,
                                                                .memory = stop.map,
                                                                .grid = {1, 1, 1},
                                                                .block = {4, 2, 1},
                                                                .parameters = &memory_address,
                                                                .sm_count = 1,
                                                                .resident_blocks = 1,
                                                                .stack_size = 1024,
                                                                .workers = 1});
    FUZZ_REQUIRE(stop.launch);
    return stop;
}

struct fuzz_stop fuzz_stop(const struct ptx_module *dwarf) {
    if (!module) load();
    module->sections = (dwarf ? dwarf : &original)->sections;
    set_unit_length();
    struct fuzz_stop stop = start();
    struct emu_machine *machine =
        emu_machine_create(stop.launch, (struct emu_monitor){.stops_before = stops_before});
    FUZZ_REQUIRE(machine);
    PTX_EACH (instruction, ptx_find_function(module, "inner")->instructions)
        if (instruction->opcode == PTX_OP_MEMBAR) emu_machine_mark(machine, instruction);
    FUZZ_REQUIRE(emu_machine_run(machine, NULL) == EMU_HALT_ASKED);
    stop.scope = (struct debug_scope){machine, module, .activation.thread.thread = 5};
    return stop;
}

void fuzz_stop_free(struct fuzz_stop *stop) {
    emu_machine_destroy(stop->scope.machine);
    emu_launch_destroy(stop->launch);
    emu_address_map_destroy(stop->map);
    free(stop->memory);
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
