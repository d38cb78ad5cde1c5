// Sets of lanes: one 32-bit word for each warp of a gang, which together fill one host vector.
#pragma once

#include "emu/code.h"

// Not <immintrin.h>, which takes longer to compile than most files that include this one.
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

// Handlers are built from these, and rely on constants folding through them. Instrumenting all that inlined
// code would make a sanitized build take minutes. They stay static, since host variants disagree on how to
// pass a mask.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__)
#define EMU_INLINE static inline
#else
#define EMU_INLINE static inline __attribute__((always_inline))
#endif

typedef uint32_t emu_mask __attribute__((vector_size(4 * EMU_GANG_WARPS), aligned(4 * EMU_GANG_WARPS)));

#define EMU_ALL_LANES UINT32_MAX

// Sets `bit` to the index of each set bit in turn, from the lowest.
#define EMU_EACH_BIT(bit, bits)                                                              \
    for (uint32_t bit, bit##_rest = (bits); bit##_rest && (bit = emu_lowest(bit##_rest), 1); \
         bit##_rest &= bit##_rest - 1)

EMU_INLINE uint32_t emu_lowest(uint32_t bits) {
    return (uint32_t)__builtin_ctz(bits);
}

// The sign bits of eight 32-bit words.
EMU_INLINE uint32_t emu_signs(const void *words) {
#if defined(__AVX2__)
    typedef float eight_floats __attribute__((vector_size(32), aligned(1), may_alias));
    return (uint32_t)__builtin_ia32_movmskps256(*(const eight_floats *)words);
#elif defined(__SSE2__)
    const float *halves = words;
    return (uint32_t)(_mm_movemask_ps(_mm_loadu_ps(halves)) | _mm_movemask_ps(_mm_loadu_ps(halves + 4)) << 4);
#else
    uint32_t signs = 0;
    for (unsigned word = 0; word < 8; word++)
        signs |= ((const uint32_t *)words)[word] >> 31 << word;
    return signs;
#endif
}

// A bit for each warp that has lanes in the mask.
EMU_INLINE uint32_t emu_mask_warps(emu_mask mask) {
    emu_mask empty = (emu_mask)(mask == 0);
    return emu_signs(&empty) ^ ((1U << EMU_GANG_WARPS) - 1);
}

EMU_INLINE emu_mask emu_mask_of_warp(uint32_t warp, uint32_t lanes) {
    static const emu_mask only[EMU_GANG_WARPS] = {
        {~0U},
        {0, ~0U},
        {0, 0, ~0U},
        {0, 0, 0, ~0U},
        {0, 0, 0, 0, ~0U},
        {0, 0, 0, 0, 0, ~0U},
        {0, 0, 0, 0, 0, 0, ~0U},
        {0, 0, 0, 0, 0, 0, 0, ~0U},
    };
    return only[warp] & lanes;
}

// The lowest lane of a mask that is not empty, counted through the whole gang.
EMU_INLINE uint32_t emu_mask_first(const emu_mask *mask) {
    uint32_t warp = emu_lowest(emu_mask_warps(*mask));
    return warp * EMU_WARP_SIZE + emu_lowest((*mask)[warp]);
}
