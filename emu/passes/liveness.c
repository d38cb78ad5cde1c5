// Which values each node needs from those before it. Most values live inside one node, and get no bit.
#include "emu/passes/passes.h"

#include <string.h>

static uint32_t word_count(const struct emu_routine *routine) {
    return (routine->lasting.count + 63) / 64;
}

uint32_t emu_next_live(const struct emu_routine *routine, const struct emu_node *node, uint32_t from) {
    for (uint32_t word = from / 64; word < word_count(routine); word++) {
        uint64_t bits = node->live_in[word] & (word == from / 64 ? UINT64_MAX << from % 64 : UINT64_MAX);
        if (bits) return word * 64 + (uint32_t)__builtin_ctzll(bits);
    }
    return UINT32_MAX;
}

// Returns each value's bit plus one, or 0.
static uint32_t *number_lasting_values(struct emu_compiler *compiler, struct emu_routine *routine) {
    uint32_t *bits = PTX_NEW(&compiler->arena, uint32_t, routine->classes.count);
    uint32_t *written_in = PTX_NEW(&compiler->arena, uint32_t, routine->classes.count);
    routine->lasting.count = 0;
    PTX_EACH (node, routine->nodes)
        PTX_EACH (step, (*node)->steps) {
            for (unsigned index = 0; index < step->source_count; index++) {
                emu_value value = step->sources[index];
                if (!emu_is_own(value) || bits[value] || written_in[value] == (*node)->number + 1) continue;
                PTX_APPEND(&compiler->arena, routine->lasting, value);
                bits[value] = routine->lasting.count;
            }
            for (unsigned index = 0; index < step->result_count; index++)
                if (emu_is_own(step->results[index])) written_in[step->results[index]] = (*node)->number + 1;
        }
    return bits;
}

static void set_live(uint64_t *live, const uint32_t *bits, emu_value value, bool is_live) {
    if (!emu_is_own(value) || !bits[value]) return;
    uint64_t *word = &live[(bits[value] - 1) / 64], bit = UINT64_C(1) << (bits[value] - 1) % 64;
    *word = is_live ? *word | bit : *word & ~bit;
}

// True when the node's set changed.
static bool update_node(struct emu_node *node, const uint32_t *bits, uint64_t *live, uint32_t words) {
    memset(live, 0, words * sizeof *live);
    PTX_EACH (successor, node->successors)
        for (uint32_t word = 0; word < words; word++)
            live[word] |= (*successor)->live_in[word];
    for (uint32_t at = node->steps.count; at-- > 0;) {
        const struct emu_step *step = &node->steps.items[at];
        for (unsigned index = 0; index < step->result_count; index++)
            set_live(live, bits, step->results[index], false);
        for (unsigned index = 0; index < step->source_count; index++)
            set_live(live, bits, step->sources[index], true);
    }
    bool changed = memcmp(node->live_in, live, words * sizeof *live) != 0;
    memcpy(node->live_in, live, words * sizeof *live);
    return changed;
}

void emu_find_live_values(struct emu_compiler *compiler, struct emu_routine *routine) {
    const uint32_t *bits = number_lasting_values(compiler, routine);
    uint32_t words = word_count(routine);
    uint64_t *live = PTX_NEW(&compiler->arena, uint64_t, words);
    PTX_EACH (node, routine->nodes)
        (*node)->live_in = PTX_NEW(&compiler->arena, uint64_t, words);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t index = routine->nodes.count; index-- > 0;)
            changed |= update_node(routine->nodes.items[index], bits, live, words);
    }
}
