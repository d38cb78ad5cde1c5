// A PTX module after parsing: names resolved, scopes flattened, every operand typed.
//
// A module owns everything it points to, its text included, and never changes once parsed, so any number of
// threads may read it.
#pragma once

#include "frontend/arena.h"
#include "frontend/diagnostic.h"
#include "frontend/opcodes.h"
#include "frontend/types.h"

struct ptx_function;
struct ptx_variable;

// A place in the CUDA source, from `.loc`.
struct ptx_location {
    const char *file; // the path given by `.file`
    uint32_t line, column;
    const char *function;                  // the inlined function that this place is in, or NULL
    const struct ptx_location *inlined_at; // where that function was called, or NULL
};

enum ptx_linkage { PTX_INTERNAL, PTX_VISIBLE, PTX_WEAK, PTX_EXTERN, PTX_COMMON };

// An address inside an initialiser: `size` bytes at `offset` take (address + addend) >> shift.
struct ptx_relocation {
    uint64_t offset;
    uint8_t size, shift;
    bool generic;                        // generic(variable), rather than its address in its own space
    const struct ptx_variable *variable; // either this
    const struct ptx_function *function; // or this
    int64_t addend;
};

struct ptx_variable {
    const char *name;
    enum ptx_space space;
    enum ptx_type type; // of one element
    enum ptx_linkage linkage;
    const struct ptx_function *function; // the function that declares it; NULL at module scope
    uint32_t index;                      // in module->variables
    uint32_t alignment;                  // as declared, else natural
    uint64_t size;                       // in bytes; 0 for an unsized array
    bool managed;
    uint32_t register_index; // for a `.reg` parameter: the first register that holds it

    const uint8_t *initial_bytes; // the first `initial_size` bytes; the rest are zero
    uint64_t initial_size;
    PTX_LIST(struct ptx_relocation) relocations;
    struct ptx_position position;
};

// Always a scalar: a vector register is one of these for each element.
struct ptx_register {
    const char *name;
    enum ptx_type type;
};

// What a call passes and gets back, from a function's header or a `.callprototype`.
struct ptx_signature {
    PTX_LIST(const struct ptx_variable *) results, parameters;
    bool no_return;
};

struct ptx_label {
    const char *name;
    uint32_t instruction; // the index of the instruction after it; may equal the function's count
};

// A name given to `.branchtargets`, `.calltargets` or `.callprototype`. One of the three is filled.
struct ptx_targets {
    const char *name;
    PTX_LIST(uint32_t) labels; // indices in function->labels
    PTX_LIST(const struct ptx_function *) functions;
    const struct ptx_signature *prototype;
};

enum ptx_operand_kind {
    PTX_OPERAND_NONE,
    PTX_OPERAND_SINK,     // _
    PTX_OPERAND_REGISTER, // index, in function->registers
    PTX_OPERAND_SPECIAL,  // special
    PTX_OPERAND_INTEGER,  // bits, extended to 64; constant expressions and WARP_SZ arrive folded
    PTX_OPERAND_FLOAT,    // bits of an f64; or of an f32, written 0f..., when `single` is set
    PTX_OPERAND_VARIABLE, // variable; its address plus `offset`
    PTX_OPERAND_FUNCTION, // function; an alias arrives resolved
    PTX_OPERAND_LABEL,    // index, in function->labels
    PTX_OPERAND_TARGETS,  // targets
    PTX_OPERAND_ADDRESS,  // [items[0] + offset]: a register, variable or integer; textures have more items
    PTX_OPERAND_VECTOR,   // {items}; a one-element list around a scalar operand arrives unwrapped
    PTX_OPERAND_PAIR,     // items[0]|items[1]
    PTX_OPERAND_LIST,     // (items), in a call
};

struct ptx_operand {
    uint8_t kind;   // enum ptx_operand_kind
    uint8_t type;   // enum ptx_type: what the instruction reads or writes here, or in each vector element
    bool negated;   // !p, or -a in a video instruction
    bool single;    // see PTX_OPERAND_FLOAT
    uint16_t count; // of items
    int64_t offset; // of an address or variable; also of `register + constant`
    union {
        uint32_t index;
        uint64_t bits;
        struct {
            uint16_t name;   // enum ptx_special
            uint16_t number; // 0 to 2 for .x to .z; n for %envreg<n> and %pm<n>
        } special;
        const struct ptx_variable *variable;
        const struct ptx_function *function;
        const struct ptx_targets *targets;
        const struct ptx_operand *items;
    };
};

enum { PTX_MOST_TYPES = 6, PTX_MOST_MODIFIERS = 16 };

// A call's operands are always four: LIST of results, callee, LIST of arguments, and TARGETS, VARIABLE (a
// table of functions) or NONE. Other instructions have their operands as written.
struct ptx_instruction {
    uint16_t opcode; // enum ptx_opcode
    uint16_t form;   // the row of the opcode table that it matched
    uint8_t type_count, modifier_count, operand_count;
    uint8_t types[PTX_MOST_TYPES]; // enum ptx_type, in the order written
    const uint16_t *modifiers;     // enum ptx_modifier, in the order written: every suffix but the types
    const struct ptx_operand *operands;
    const struct ptx_operand *guard;     // the register of @p or @!p, or NULL
    const struct ptx_location *location; // NULL without line information
    struct ptx_position position;
};

struct ptx_function {
    const char *name;
    uint32_t index; // in module->functions
    enum ptx_linkage linkage;
    bool is_kernel;
    bool is_defined;
    bool address_taken; // named anywhere but as the callee of a direct call
    struct ptx_signature signature;

    PTX_LIST(struct ptx_register) registers;         // those that are used
    PTX_LIST(const struct ptx_variable *) variables; // declared in the body, in any scope
    PTX_LIST(struct ptx_label) labels;
    PTX_LIST(struct ptx_instruction) instructions;

    // Performance directives; zero where absent, and 1 in the dimensions that a directive leaves out.
    uint32_t max_threads[3], required_threads[3], required_cluster[3];
    uint32_t max_registers, min_blocks_per_sm, max_cluster_rank;
    bool explicit_cluster;
    struct ptx_position position;
};

struct ptx_module {
    struct ptx_source source;
    unsigned version;      // 90 for `.version 9.0`
    unsigned target;       // 75 for sm_75
    char target_suffix;    // 'a' for sm_90a, or 0
    bool debug;            // `.target ..., debug`
    unsigned address_size; // in bits

    PTX_LIST(const struct ptx_function *) functions; // one for each name, however often it is declared
    PTX_LIST(const struct ptx_variable *) variables; // all of them: parameters and those in bodies too
    struct ptx_arena arena;
};

bool ptx_has_modifier(const struct ptx_instruction *instruction, enum ptx_modifier modifier);
// NULL when the module has no such name at module scope.
const struct ptx_function *ptx_find_function(const struct ptx_module *module, const char *name);
const struct ptx_variable *ptx_find_variable(const struct ptx_module *module, const char *name);
