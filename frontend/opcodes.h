// The names of instructions, their modifiers, and the special registers.
//
// An id is the spelling in capitals, with `_` for `::` and for a dot: PTX_MOD_SHARED_CTA is `.shared::cta`.
// An opcode is an instruction's first word, so `bar.warp.sync` is PTX_OP_BAR with two modifiers.
#pragma once

enum ptx_opcode {
#define PTX_OPCODE(id, spelling) PTX_OP_##id,
#include "frontend/opcodes.def"
    PTX_OP_UNKNOWN, // see struct ptx_instruction
    PTX_OPCODE_COUNT
};

enum ptx_modifier {
    PTX_NO_MODIFIER,
#define PTX_MODIFIER(id, spelling) PTX_MOD_##id,
#include "frontend/modifiers.def"
    PTX_MODIFIER_COUNT
};

enum ptx_special {
#define PTX_SPECIAL(id, ...) PTX_SPECIAL_##id,
#include "frontend/specials.def"
    PTX_SPECIAL_COUNT
};

// Names come without the dot or percent sign.
const char *ptx_opcode_name(enum ptx_opcode opcode);
const char *ptx_modifier_name(enum ptx_modifier modifier);
const char *ptx_special_name(enum ptx_special special);

enum { PTX_SPECIAL_SPELLING_SIZE = 40 };

// As it is written, such as "%tid.y" or "%envreg3" for the numbers 1 and 3.
void ptx_special_spelling(enum ptx_special special, unsigned number, char text[PTX_SPECIAL_SPELLING_SIZE]);
