// Reads the notation of the opcode table. Private to the front end; results point into the static table.
#pragma once

#include "frontend/forms.h"

struct ptx_slice {
    const char *text;
    size_t length;
};

// One place in a form's suffixes, such as {.rn|rz}.
struct ptx_slot {
    bool optional;
    unsigned count;
    const struct ptx_slice *choices;
};

enum { PTX_MOST_SLOTS = 20, PTX_MOST_CHOICES = 160 };

struct ptx_syntax {
    unsigned slot_count, choice_count;
    struct ptx_slot slots[PTX_MOST_SLOTS];
    struct ptx_slice choices[PTX_MOST_CHOICES];
};

bool ptx_slice_is(struct ptx_slice slice, const char *text);
// PTX_NO_TYPE and PTX_NO_MODIFIER when there is none of that name.
enum ptx_type ptx_type_named(struct ptx_slice name);
enum ptx_modifier ptx_modifier_named(struct ptx_slice name);

void ptx_syntax_read(struct ptx_syntax *syntax, unsigned form);
// The operands of `form`, with the types and lengths that they have in `mnemonic`.
struct ptx_candidate ptx_rules_read(struct ptx_arena *arena, unsigned form,
                                    const struct ptx_mnemonic *mnemonic);
