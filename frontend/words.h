// Interned text: one word for each spelling, so that what a name means is a field away and not a search.
//
// Private to the front end. Words live in `scratch`; their text lives in `texts`, which may last longer.
#pragma once

#include "frontend/forms.h"

struct ptx_word {
    const char *text;
    uint32_t length;
    uint32_t number;           // with `stem`: 12 for %r12
    struct ptx_word *stem;     // %r for %r12; NULL when the text ends in no number
    struct ptx_symbol *symbol; // its innermost declaration
    struct ptx_symbol *range;  // the innermost declaration of text<count>
    union {                    // by what kind of text it is
        const struct ptx_mnemonic *mnemonic;
        enum ptx_type type;
        const struct ptx_location *location;
        const char *path;
    };
    struct ptx_word_run *run; // of a stem, for ptx_intern_register
    bool padded;              // its number has leading zeros
    uint32_t section, offset; // of a label in debug data, with sections counted from 1
};

struct ptx_words {
    struct ptx_arena *scratch, *texts;
    struct ptx_word_slot *slots;
    size_t count, capacity;
};

struct ptx_word *ptx_intern(struct ptx_words *words, const char *text, size_t length);
// The same word, found sooner when it is one of a run such as %r1, %r2, ...: those are used in about their
// order, which a list by number rewards and a hash table does not.
struct ptx_word *ptx_intern_register(struct ptx_words *words, const char *text, size_t length);
