// Sets that share their parts, against plain arrays of words.
#include "emu/passes/bit_sets.h"
#include "emu/random.h"
#include "tests/support/unit.h"

#include <string.h>

enum { SETS = 8, MOST_WORDS = 700, OPERATIONS = 600 };

// Around each size at which a tree gains a level.
static const uint32_t sizes[] = {1, 64, 511, 512, 4095, 4096, 64 * MOST_WORDS - 1};

struct twin {
    struct emu_bit_set *set;
    uint64_t words[MOST_WORDS];
};

static bool has(const uint64_t *words, uint32_t member) {
    return words[member / 64] >> member % 64 & 1;
}

static void change_at_random(struct emu_bit_family *family, struct twin twins[SETS], uint64_t *random) {
    struct twin *to = &twins[emu_random_below(random, SETS)], *from = &twins[emu_random_below(random, SETS)];
    uint32_t kind = emu_random_below(random, 8), member = emu_random_below(random, family->size);
    if (kind == 0) {
        memmove(to, from, sizeof *to);
    } else if (kind == 1) {
        to->set = emu_bits_unite(family, to->set, from->set);
        for (uint32_t word = 0; word < MOST_WORDS; word++)
            to->words[word] |= from->words[word];
    } else {
        struct emu_bit_change change = {member / 64, kind < 4 ? UINT64_MAX << member % 64 : 0,
                                        kind > 2 ? UINT64_C(1) << member % 64 : 0};
        to->set = emu_bits_change(family, to->set, change);
        to->words[change.word] = (to->words[change.word] & ~change.removed) | change.added;
    }
}

static void check_members(const struct twin *twin, uint32_t size) {
    uint32_t next = UINT32_MAX, wrong = 0;
    for (uint32_t member = size; member-- > 0;) {
        if (has(twin->words, member)) next = member;
        wrong += emu_bits_next(twin->set, member) != next;
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(emu_bits_next(twin->set, size), UINT32_MAX);
}

static void check_new_members(struct emu_bit_family *family, const struct twin twins[SETS]) {
    uint64_t seen[MOST_WORDS] = {0};
    struct emu_bit_walk walk = emu_bit_walk(family);
    for (const struct twin *twin = twins; twin < twins + SETS; twin++) {
        emu_bits_find_new(&walk, twin->set);
        PTX_EACH (member, walk.found) {
            ck_assert(has(twin->words, *member) && !has(seen, *member));
            seen[*member / 64] |= UINT64_C(1) << *member % 64;
        }
        for (uint32_t word = 0; word < MOST_WORDS; word++)
            if (twin->words[word] & ~seen[word]) ck_abort_msg("a member of word %u was not found", word);
    }
}

static void check_masks(struct emu_bit_family *family, const struct twin twins[SETS]) {
    uint64_t *masks = PTX_NEW(family->arena, uint64_t, family->size);
    for (uint32_t member = 0; member < family->size; member++)
        masks[member] = UINT64_C(1) << member % 61;
    struct emu_bit_walk walk = emu_bit_walk(family);
    for (const struct twin *twin = twins; twin < twins + SETS; twin++) {
        uint64_t expected = 0;
        for (uint32_t member = 0; member < family->size; member++)
            expected |= has(twin->words, member) ? masks[member] : 0;
        ck_assert_uint_eq(emu_bits_gather(&walk, twin->set, masks), expected);
    }
}

START_TEST(sets_agree_with_arrays) {
    static struct twin twins[SETS];
    memset(twins, 0, sizeof twins);
    struct ptx_arena arena = {0};
    struct emu_bit_family family = emu_bit_family(&arena, sizes[_i]);
    uint64_t random = emu_random_start(1, _i);
    for (unsigned count = 0; count < OPERATIONS; count++) {
        change_at_random(&family, twins, &random);
        bool are_equal = memcmp(twins[0].words, twins[1].words, sizeof twins[0].words) == 0;
        ck_assert(are_equal == (twins[0].set == twins[1].set));
    }
    for (unsigned index = 0; index < SETS; index++)
        check_members(&twins[index], family.size);
    check_new_members(&family, twins);
    check_masks(&family, twins);
    ptx_arena_free(&arena);
}
END_TEST

void unit_tests(TCase *tests) {
    tcase_add_loop_test(tests, sets_agree_with_arrays, 0, PTX_COUNT(sizes));
}
