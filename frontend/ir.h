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
    uint32_t file_number;                  // as written, plus its part's `file_base`
    const char *function_label;            // as written: `function` is at this label plus the offset
    uint32_t function_offset;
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
    uint32_t part;                       // in module->parts
    uint32_t alignment;                  // as declared, else natural
    uint64_t size;                       // in bytes; 0 for an unsized array
    bool managed;
    bool is_array;
    uint8_t vector_length;   // 2 or 4 for .v2 and .v4, else 1
    const char *pointee;     // a parameter's `.ptr ...`, as text; NULL without
    uint32_t register_index; // for a `.reg` parameter: the first register that holds it

    const uint8_t *initial_bytes; // the first `initial_size` bytes; the rest are zero
    uint64_t initial_size;
    const char *opaque_fields; // the initialiser of a .texref or the like, as text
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

// The parts of a register that a video instruction picks: `.b3210` is {'b', 4, 0x3210}. Zero without.
struct ptx_selector {
    char unit;
    uint8_t count;
    uint16_t digits;
};

struct ptx_operand {
    uint8_t kind;      // enum ptx_operand_kind
    uint8_t type;      // enum ptx_type: what the instruction reads or writes here, or in each vector element
    bool negated;      // !p, or -a in a video instruction
    bool single;       // see PTX_OPERAND_FLOAT
    uint16_t count;    // of items
    uint16_t distance; // in bytes of text from the instruction's position, for messages
    int64_t offset;    // of an address or variable; also of `register + constant`
    union {
        struct {
            uint32_t index;
            struct ptx_selector selector;
        };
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
//
// PTX_OP_UNKNOWN stands for what a newer PTX version may allow, or the IR cannot express. It has a guard and
// `text`, but no types, modifiers or operands.
struct ptx_instruction {
    uint16_t opcode; // enum ptx_opcode
    uint16_t form;   // the row of the opcode table that it matched
    uint8_t type_count, modifier_count, operand_count;
    uint8_t types[PTX_MOST_TYPES]; // enum ptx_type, in the order written
    union {
        const uint16_t *modifiers; // enum ptx_modifier, in the order written: every suffix but the types
        const char *text;          // of PTX_OP_UNKNOWN, without guard and semicolon
    };
    const struct ptx_operand *operands;
    const struct ptx_operand *guard;     // the register of @p or @!p, or NULL
    const struct ptx_location *location; // NULL without line information
    struct ptx_position position;
};

// `.reg .v2 .f32 name<count>`.
struct ptx_register_declaration {
    const char *name;
    enum ptx_type type;
    uint8_t vector_length;
    bool numbered;
    uint32_t count;
};

enum ptx_statement_kind {
    PTX_STATEMENT_OPEN,       // {
    PTX_STATEMENT_CLOSE,      // }
    PTX_STATEMENT_REGISTERS,  // registers
    PTX_STATEMENT_VARIABLE,   // variable
    PTX_STATEMENT_LABEL,      // label, in function->labels
    PTX_STATEMENT_TARGETS,    // targets
    PTX_STATEMENT_LOCATION,   // location
    PTX_STATEMENT_PRAGMA,     // text, quotes included
    PTX_STATEMENT_DEFINITION, // function
    PTX_STATEMENT_ALIAS,      // function
};

// What stands between the instructions, in the order written. It tells which names are in scope where, which
// a printer or debugger needs and execution does not.
struct ptx_statement {
    enum ptx_statement_kind kind;
    uint32_t instruction; // the index of the instruction after it; 0 at module scope
    union {
        const struct ptx_register_declaration *registers;
        const struct ptx_variable *variable;
        uint32_t label;
        const struct ptx_targets *targets;
        const struct ptx_location *location;
        const char *text;
        const struct ptx_function *function;
    };
};

struct ptx_function {
    const char *name;
    uint32_t index; // in module->functions
    uint32_t part;  // in module->parts
    enum ptx_linkage linkage;
    bool is_kernel;
    bool is_defined;
    bool address_taken; // named anywhere but as the callee of a direct call
    struct ptx_signature signature;
    const struct ptx_function *aliasee; // what `.alias` makes this name stand for, or NULL

    PTX_LIST(struct ptx_register) registers;         // those that are used
    PTX_LIST(const struct ptx_variable *) variables; // declared in the body, in any scope
    PTX_LIST(struct ptx_label) labels;
    PTX_LIST(struct ptx_instruction) instructions;
    PTX_LIST(struct ptx_statement) statements;

    // Performance directives; zero where absent, and 1 in the dimensions that a directive leaves out.
    uint32_t max_threads[3], required_threads[3], required_cluster[3];
    uint32_t max_registers, min_blocks_per_sm, max_cluster_rank;
    bool explicit_cluster, blocks_are_clusters;
    struct ptx_position position;
};

struct ptx_file {
    uint32_t number;
    const char *path;
};

struct ptx_section_label {
    const char *name;
    uint32_t offset;
};

// `size` bytes at `offset` in a section stand for name - base + addend. A name is that of a label, variable,
// function or section.
struct ptx_section_reference {
    uint32_t offset, size;
    const char *name, *base; // `base` may be NULL
    int64_t addend;
};

// DWARF data from `.section`. Labels and references are in order of offset.
struct ptx_section {
    const char *name; // with its dot
    uint32_t part;
    PTX_LIST(uint8_t) bytes;
    PTX_LIST(struct ptx_section_label) labels;
    PTX_LIST(struct ptx_section_reference) references;
};

// One of the PTX texts that a module was linked from.
struct ptx_part {
    const char *name;
    bool is_member;     // of a library
    uint32_t file_base; // what was added to the numbers of its files; its DWARF has them as written
};

// A linked module has the highest version and target of its parts, and their internal names may repeat.
struct ptx_module {
    struct ptx_source source;
    unsigned version;          // 90 for `.version 9.0`
    unsigned target;           // 75 for sm_75
    char target_suffix;        // 'a' for sm_90a, or 0
    bool debug;                // `.target ..., debug`
    bool independent_textures; // `.target ..., texmode_independent`
    unsigned address_size;     // in bits

    PTX_LIST(struct ptx_part) parts;                 // one, unless it was linked
    PTX_LIST(const struct ptx_function *) functions; // one for each name, however often it is declared
    PTX_LIST(const struct ptx_variable *) variables; // all of them: parameters and those in bodies too
    PTX_LIST(struct ptx_statement) statements;
    PTX_LIST(struct ptx_file) files;
    PTX_LIST(struct ptx_section) sections; // a name may come more than once
    struct ptx_name_index *names;          // for ptx_find_function and ptx_find_variable
    struct ptx_arena arena;
};

bool ptx_has_modifier(const struct ptx_instruction *instruction, enum ptx_modifier modifier);
// Whether any registers in its first operand are written, and not read. No other operand is ever written.
bool ptx_has_result(const struct ptx_instruction *instruction);
// NULL when the module has no such name at module scope. An alias gives the function that it stands for.
// Where parts share a name, the public one is meant, or else the first.
const struct ptx_function *ptx_find_function(const struct ptx_module *module, const char *name);
const struct ptx_variable *ptx_find_variable(const struct ptx_module *module, const char *name);
// The same, but that the part's own comes first.
const struct ptx_variable *ptx_find_variable_from(const struct ptx_module *module, uint32_t part,
                                                  const char *name);
