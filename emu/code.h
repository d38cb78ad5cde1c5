// The inside of a program: what the compiler hands to the interpreter. The program's arena owns all of it.
#pragma once

#include "emu/op.h"
#include "emu/program.h"

// Where the other spaces appear among generic addresses. No host or device allocation lies this high.
#define EMU_WINDOW_SIZE (UINT64_C(1) << 32)
#define EMU_SHARED_WINDOW UINT64_C(0x800100000000)
#define EMU_LOCAL_WINDOW UINT64_C(0x800200000000)
#define EMU_PARAM_WINDOW UINT64_C(0x800300000000)
#define EMU_GRID_WORKSPACE UINT64_C(0x800f00000000) // global memory that a cooperative launch owns
#define EMU_FUNCTION_WINDOW UINT64_C(0x900000000000)

enum { EMU_RANK_SHIFT = 24 }; // see emu_program.has_ranked_addresses

enum { EMU_GANG_WARPS = 8, EMU_GANG_LANES = EMU_GANG_WARPS * EMU_WARP_SIZE };

// What an operation needs only off the hot path.
struct emu_op_detail {
    const struct ptx_function *function;
    const struct ptx_instruction *instruction; // NULL in an empty function
    const uint32_t *sources;                   // all of them
    uint64_t live;                             // the slot bits that lanes waiting to run this still need
    uint32_t way_back; // the register that holds the pc to return to; EMU_SINK when none does
    bool follows_call;
};

enum emu_preset_kind {
    EMU_PRESET_CONSTANT,       // bits
    EMU_PRESET_PARAMETER,      // `size` bytes at offset `bits` among the kernel's parameters
    EMU_PRESET_SPECIAL,        // the enum ptx_special `bits`; `size` is its dimension or number
    EMU_PRESET_DYNAMIC_SHARED, // where dynamic shared memory starts
    EMU_PRESET_HOISTED,        // the result of operation `bits` of the prologue
    EMU_PRESET_EXCHANGE,       // each lane's result from its last collective or barrier
    EMU_PRESET_LINK,           // carries a value between caller and callee; `bits` tells which
};

// A register that belongs to no function. All but the last two kinds stay the same while a block runs.
struct emu_preset {
    enum emu_preset_kind kind;
    enum emu_class class;
    uint32_t size;
    uint64_t bits;
    uint32_t offset; // in the register file
};

struct emu_program {
    const struct ptx_module *module;
    const struct ptx_function *kernel;
    struct emu_linkage linkage;
    struct emu_compile_options options;
    struct emu_resources resources;

    PTX_LIST(struct emu_op) ops;
    PTX_LIST(struct emu_op_detail) details; // one for each operation
    emu_handler *resume;                    // activates a gang's next group
    uint32_t entry;
    uint32_t prologue; // run by each new gang, once; it is the last of the operations

    unsigned gang_warps;
    uint32_t register_bytes;
    uint32_t scratch[EMU_MOST_RESULTS], exchange; // offsets in the register file
    PTX_LIST(struct emu_preset) presets;
    PTX_LIST(struct emu_preset) block_presets; // again, those that differ from block to block
    uint32_t range_count;

    // A shared address, as a value, has its block's rank in the cluster above EMU_RANK_SHIFT. Only kernels
    // that can name another block pay for that.
    bool has_ranked_addresses;
    bool has_cluster_barrier;

    uint32_t dynamic_shared_start;
    uint32_t reserved_shared; // bytes for the toolkit's own use, just below that; 0 unless the kernel asks
    uint32_t stack_bytes;     // what each thread needs if it never recurses
    bool stack_grows;         // through recursion or alloca
    struct ptx_arena arena;
};

// Whether a special register has the same value in every thread of a block.
bool emu_special_is_uniform(enum ptx_special special);
