#include "runtime/block_list.h"
#include "tests/support/unit.h"

#include <stdlib.h>

static const struct emu_dim3 alone = {1, 1, 1};

static bool is_chosen(const struct emu_block_filter *filter, struct emu_dim3 grid, uint64_t block) {
    struct emu_dim3 at = emu_position(block, grid);
    for (const struct emu_block_range *range = filter->ranges; range != filter->ranges + filter->count;
         range++) {
        uint64_t place[3] = {at.x, at.y, at.z};
        bool inside = true;
        for (int axis = 0; axis < 3; axis++)
            inside &= range->first[axis] <= place[axis] && place[axis] <= range->last[axis];
        if (range->linear ? range->first[0] <= block && block <= range->last[0] : inside) return true;
    }
    return false;
}

static uint64_t next_by_walking(const struct emu_block_filter *filter, struct emu_dim3 grid,
                                struct emu_dim3 cluster, uint64_t from) {
    uint64_t best = UINT64_MAX;
    for (uint64_t block = 0; block < emu_volume(grid); block++) {
        struct emu_dim3 at = emu_position(block, grid);
        uint64_t row = (uint64_t)(at.z / cluster.z) * (grid.y / cluster.y) + at.y / cluster.y;
        uint64_t number = row * (grid.x / cluster.x) + at.x / cluster.x;
        if (number >= from && number < best && is_chosen(filter, grid, block)) best = number;
    }
    return best;
}

static uint32_t below(unsigned *seed, uint64_t bound) {
    return (uint32_t)(rand_r(seed) % bound);
}

START_TEST(the_filter_agrees_with_a_walk_of_the_grid) {
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct emu_dim3 cluster = {1 + below(&seed, 2), 1 + below(&seed, 2), 1 + below(&seed, 2)};
        struct emu_dim3 size = {1 + below(&seed, 4), 1 + below(&seed, 3), 1 + below(&seed, 3)};
        struct emu_dim3 grid = {size.x * cluster.x, size.y * cluster.y, size.z * cluster.z};
        struct emu_block_filter filter = {.count = 1 + below(&seed, 3)};
        for (struct emu_block_range *range = filter.ranges; range != filter.ranges + filter.count; range++) {
            range->linear = below(&seed, 2);
            for (int axis = 0; axis < 3; axis++) {
                uint64_t bound = range->linear ? emu_volume(grid) + 2 : 4;
                range->first[axis] = below(&seed, bound);
                range->last[axis] = below(&seed, 8) ? range->first[axis] + below(&seed, bound) : UINT64_MAX;
            }
        }
        for (uint64_t from = 0; from <= emu_volume(size); from++)
            if (emu_block_filter_next(&filter, grid, cluster, from) !=
                next_by_walking(&filter, grid, cluster, from))
                ck_abort_msg("round %d differs from %u", round, (unsigned)from);
    }
}
END_TEST

START_TEST(the_largest_grid_is_not_walked) {
    struct emu_dim3 grid = {INT32_MAX, 65535, 65535};
    struct emu_block_filter filter;
    ck_assert(gpgpu_block_list_parse("(2147483646, 65534, 65534), 7", &filter));
    ck_assert_uint_eq(emu_block_filter_next(&filter, grid, alone, 0), 7);
    ck_assert_uint_eq(emu_block_filter_next(&filter, grid, alone, 8), emu_volume(grid) - 1);
    ck_assert_uint_eq(emu_block_filter_next(&filter, grid, alone, emu_volume(grid)), UINT64_MAX);
}
END_TEST

// In a grid of 4 by 2 by 2. No blocks stands for a list that is refused.
static const struct {
    const char *text;
    unsigned blocks;
} lists[] = {
    {"0", 0x1},
    {"3,1,3", 0xa},
    {"2-5", 0x3c},
    {"14-", 0xc000},
    {"*", 0xffff},
    {"(1,1,1)", 0x2000},
    {"(2)", 0x4},
    {"(*,1)", 0xf0},
    {"(0-1,0,*)", 0x303},
    {"1,(3,1),99", 0x82},
    {"", 0},
    {"1,", 0},
    {"5-2", 0},
    {"-1", 0},
    {"(1,2", 0},
    {"(1,1,1,1)", 0},
    {"1 2", 0},
    {"0x1", 0},
    {"99999999999999999999", 0},
};

START_TEST(lists_are_read_or_refused) {
    struct emu_block_filter filter;
    ck_assert_int_eq(gpgpu_block_list_parse(lists[_i].text, &filter), lists[_i].blocks != 0);
    for (unsigned block = 0; lists[_i].blocks && block < 16; block++)
        ck_assert_int_eq(is_chosen(&filter, (struct emu_dim3){4, 2, 2}, block),
                         lists[_i].blocks >> block & 1);
}
END_TEST

void unit_tests(TCase *tests) {
    tcase_add_test(tests, the_filter_agrees_with_a_walk_of_the_grid);
    tcase_add_test(tests, the_largest_grid_is_not_walked);
    tcase_add_loop_test(tests, lists_are_read_or_refused, 0, sizeof lists / sizeof *lists);
}
