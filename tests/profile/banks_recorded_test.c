// The bank model against an H100 80GB HBM3 (driver 580.178.04, CUDA 13.0).
//
// In each of a block's 32 warps, lane i accessed one element of a shared array 64 times. The figures are the
// block's clock64() cycles for each warp's access, rounded. The pipeline takes one wavefront in a cycle.
#include "emu/profile/banks.h"
#include "tests/support/unit.h"

// The element, and the cycles for loads of 4, 8 and 16 bytes, and then for stores.
#define PATTERNS(X)                                             \
    X(i, 1, 2, 4, 1, 2, 4)                                      \
    X(0, 1, 1, 2, 1, 2, 4)                                      \
    X(i + 1, 1, 2, 4, 1, 2, 4)                                  \
    X(2 * i, 2, 4, 8, 2, 4, 8)                                  \
    X(3 * i, 1, 2, 4, 1, 2, 4)                                  \
    X(8 * i, 8, 16, 32, 8, 16, 32)                              \
    X(32 * i, 32, 32, 32, 32, 32, 32)                           \
    X(i / 2, 1, 1, 2, 1, 2, 4)                                  \
    X(i / 4, 1, 1, 2, 1, 2, 4)                                  \
    X(i % 2, 1, 1, 2, 1, 2, 4)                                  \
    X(i % 4, 1, 2, 4, 1, 2, 4)                                  \
    X(i % 8, 1, 2, 4, 1, 2, 4)                                  \
    X(i % 16, 1, 2, 4, 1, 2, 4)                                 \
    X(i / 16, 1, 1, 2, 1, 2, 4)                                 \
    X(i / 8, 1, 1, 2, 1, 2, 4)                                  \
    X(i / 4 * 2 + i % 2, 1, 1, 2, 1, 2, 4)                      \
    X(i / 2 * 16, 8, 16, 16, 8, 16, 16)                         \
    X(i / 2 * 2, 1, 2, 4, 1, 2, 4)                              \
    X(i % 2 * 32, 2, 2, 4, 2, 4, 8)                             \
    X(i / 16 * 32, 2, 2, 2, 2, 2, 4)                            \
    X(i < 16 ? i / 2 : i / 4 * 2 + i % 2, 1, 2, 4, 1, 2, 4)     \
    X(i < 16 ? i / 2 : i, 1, 2, 4, 1, 2, 4)                     \
    X(i / 4 * 2 + (i % 4 == 1 || i % 4 == 2), 1, 2, 4, 1, 2, 4) \
    X(i == 31 ? 16 : i / 2, 1, 2, 4, 1, 2, 4)                   \
    X(i < 16 ? 2 * i : 2 * i - 31, 1, 4, 8, 1, 4, 8)            \
    X(i * 7 % 11, 1, 2, 8, 1, 2, 8)                             \
    X(i *i % 37, 2, 4, 10, 2, 4, 10)

enum { SIZES = 3 };

static void check(const char *pattern, const unsigned *elements, const unsigned cycles[2 * SIZES]) {
    for (unsigned column = 0; column < 2 * SIZES; column++) {
        struct emu_access_event event = {.site.lanes = UINT32_MAX,
                                         .space = PTX_SHARED,
                                         .kind = column < SIZES ? EMU_ACCESS_READ : EMU_ACCESS_WRITE,
                                         .size = 4U << column % SIZES};
        for (unsigned lane = 0; lane < EMU_WARP_SIZE; lane++)
            event.addresses[lane] = (uint64_t)elements[lane] * event.size;
        unsigned wavefronts = emu_bank_cost(&event, EMU_BANKS_PLAIN).actual;
        ck_assert_msg(wavefronts == cycles[column], "%s, column %u: %u wavefronts, but %u cycles", pattern,
                      column, wavefronts, cycles[column]);
    }
}

START_TEST(wavefronts_are_the_cycles_that_a_gpu_took) {
    unsigned elements[EMU_WARP_SIZE];
#define CHECK(element, ...)                      \
    for (unsigned i = 0; i < EMU_WARP_SIZE; i++) \
        elements[i] = (element);                 \
    check(#element, elements, (const unsigned[]){__VA_ARGS__});
    PATTERNS(CHECK)
}
END_TEST

void unit_tests(TCase *tests) {
    tcase_add_test(tests, wavefronts_are_the_cycles_that_a_gpu_took);
}
