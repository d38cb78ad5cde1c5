// Warp collectives. When every member is in the running group, which is usual, one runs at once. Otherwise
// its lanes leave their values in the warp's meeting and wait, so members may come from different
// instructions.
#include "emu/ops/warp.h"

#include "emu/ops/lanewise.h"
#include "emu/run/groups.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

// Gives every lane of `out` its result, from the values of the `members`.
typedef void collective(u32 *restrict out, const u32 *first, const u32 *second, u32 members);
#define COLLECTIVE(name)                                               \
    static inline void name(u32 *restrict out __attribute__((unused)), \
                            const u32 *first __attribute__((unused)),  \
                            const u32 *second __attribute__((unused)), u32 members __attribute__((unused)))

EMU_INLINE void fill(u32 *out, u32 value) {
    EMU_EACH_LANE (lane, EMU_WARP_SIZE)
        out[lane] = value;
}

COLLECTIVE(warp_sync) {
}

// The manual leaves the value of an absent lane open; 0 keeps it the same from run to run.
COLLECTIVE(warp_permute) {
    _Alignas(32) u32 offered[EMU_WARP_SIZE];
    if (members != EMU_ALL_LANES) {
        EMU_EACH_LANE (lane, EMU_WARP_SIZE)
            offered[lane] = first[lane] & -(u32)emu_has_lane(members, lane);
        first = offered;
    }
#ifdef __AVX2__
    const __m256i *values = (const __m256i *)first;
    for (unsigned chunk = 0; chunk < 4; chunk++) {
        __m256i index = ((const __m256i *)second)[chunk];
        __m256 from[4], bit_3 = (__m256)_mm256_slli_epi32(index, 28),
                        bit_4 = (__m256)_mm256_slli_epi32(index, 27);
        for (unsigned part = 0; part < 4; part++)
            from[part] = (__m256)_mm256_permutevar8x32_epi32(values[part], index);
        ((__m256 *)out)[chunk] = _mm256_blendv_ps(_mm256_blendv_ps(from[0], from[1], bit_3),
                                                  _mm256_blendv_ps(from[2], from[3], bit_3), bit_4);
    }
#else
    EMU_EACH_LANE (lane, EMU_WARP_SIZE)
        out[lane] = first[second[lane] % EMU_WARP_SIZE];
#endif
}

COLLECTIVE(warp_ballot) {
    fill(out, members & ~emu_lanes_equal(first, 0, 4));
}

EMU_INLINE u32 lanes_like(const u32 *first, const u32 *second, u32 lane) {
    return emu_lanes_equal(first, first[lane], 4) & emu_lanes_equal(second, second[lane], 4);
}

COLLECTIVE(warp_match_any) {
    for (u32 lane = 0; lane < EMU_WARP_SIZE; lane++)
        out[lane] = members & lanes_like(first, second, lane);
}

COLLECTIVE(warp_match_all) {
    fill(out, members && !(members & ~lanes_like(first, second, emu_lowest(members))) ? members : 0);
}

#define REDUCTION(name, T, identity, meaning)                                                 \
    COLLECTIVE(name) {                                                                        \
        T a = identity;                                                                       \
        for (size_t lane = 0; lane < EMU_WARP_SIZE; lane++) {                                 \
            T offered = (T)first[lane], b = emu_has_lane(members, lane) ? offered : identity; \
            a = meaning;                                                                      \
        }                                                                                     \
        fill(out, (u32)a);                                                                    \
    }
REDUCTION(warp_add, u32, 0, a + b)
REDUCTION(warp_min_u32, u32, UINT32_MAX, LEAST(a, b))
REDUCTION(warp_min_s32, s32, INT32_MAX, LEAST(a, b))
REDUCTION(warp_max_u32, u32, 0, GREATEST(a, b))
REDUCTION(warp_max_s32, s32, INT32_MIN, GREATEST(a, b))
REDUCTION(warp_and, u32, UINT32_MAX, (a & b))
REDUCTION(warp_or, u32, 0, a | b)
REDUCTION(warp_xor, u32, 0, a ^ b)

// Other lanes of the exchange register may hold results that have not been collected yet.
EMU_INLINE void deliver(struct emu_gang *gang, collective *meaning, uint32_t warp, const u32 *first,
                        const u32 *second, u32 members, u32 receivers) {
    if (meaning == warp_sync) return;
    u32 *exchange = emu_result_row(emu_register(gang, gang->exchange), warp, 4);
    _Alignas(32) u32 results[EMU_WARP_SIZE];
    meaning(receivers == EMU_ALL_LANES ? exchange : results, first, second, members);
    if (receivers != EMU_ALL_LANES) emu_blend_row(exchange, results, exchange, receivers, 4);
}

static collective *meaning_of(enum emu_opcode opcode) {
    static collective *const meanings[EMU_OPCODE_COUNT] = {
#pragma push_macro("EMU_TERNARY")
#undef EMU_TERNARY
#define EMU_TERNARY(...)
#define EMU_COLLECTIVE(name) [EMU_##name] = name,
#include "emu/ops/warp.def"
#undef EMU_COLLECTIVE
#pragma pop_macro("EMU_TERNARY")
    };
    return meanings[opcode];
}

// Returns the lanes whose collective is done. One outside its own mask waits for nobody.
static u32 complete_in_warp(struct emu_gang *gang, uint32_t warp) {
    const struct emu_meeting *meeting = &gang->meetings[warp];
    u32 done = 0;
    for (u32 left = gang->meeting[warp]; left;) {
        u32 lane = emu_lowest(left), members = meeting->members[lane];
        u32 here = left & emu_lanes_equal(meeting->members, members, 4) &
                   emu_lanes_equal(meeting->opcode, meeting->opcode[lane], 4);
        u32 receivers = members & gang->live[warp] & ~here ? here & ~members : here;
        if (receivers)
            deliver(gang, meaning_of(meeting->opcode[lane]), warp, meeting->first, meeting->second,
                    members & here, receivers);
        done |= receivers;
        left &= ~here;
    }
    return done;
}

void emu_complete_meetings(struct emu_gang *gang, uint32_t warps) {
    emu_mask done = {0};
    EMU_EACH_BIT (warp, warps)
        done |= emu_mask_of_warp(warp, complete_in_warp(gang, warp));
    gang->meeting &= ~done;
    emu_release(gang, done);
}

static const struct emu_op *meet(struct emu_gang *gang, const struct emu_op *op) {
    struct emu_sources in = emu_sources(gang, op, 3);
    _Alignas(32) u32 opcode[EMU_WARP_SIZE];
    fill(opcode, op->opcode);
    EMU_EACH_BIT (warp, gang->warps) {
        struct emu_meeting *meeting = &gang->meetings[warp];
        u32 lanes = gang->active[warp];
        emu_blend_row(meeting->members, emu_row(emu_rows(in.a), warp, 4), meeting->members, lanes, 4);
        emu_blend_row(meeting->first, emu_row(emu_rows(in.b), warp, 4), meeting->first, lanes, 4);
        emu_blend_row(meeting->second, emu_row(emu_rows(in.c), warp, 4), meeting->second, lanes, 4);
        emu_blend_row(meeting->opcode, opcode, meeting->opcode, lanes, 4);
    }
    gang->meeting |= gang->active;
    emu_hold(gang, emu_pc(gang, op) + 1, gang->active);
    emu_complete_meetings(gang, gang->warps);
    return emu_run_next(gang);
}

EMU_INLINE const struct emu_op *run_collective(struct emu_gang *gang, const struct emu_op *op,
                                               collective *meaning) {
    struct emu_sources in = emu_sources(gang, op, 3);
    if (emu_is_unspread(gang, in.any_form)) return emu_spread_and_retry(gang, op, 0, 3);
    if (!(in.a->form & EMU_UNIFORM)) return meet(gang, op);
    u32 members = (u32)in.a->terms[0];
    if (emu_mask_warps(gang->live & ~gang->active & members) & gang->warps) return meet(gang, op);

    struct emu_rows first = emu_rows(in.b), second = emu_rows(in.c);
    EMU_EACH_BIT (warp, gang->warps)
        deliver(gang, meaning, warp, emu_row(first, warp, 4), emu_row(second, warp, 4),
                members & gang->active[warp], gang->active[warp]);
    return emu_go_to(gang, emu_pc(gang, op) + 1);
}

// shfl's c holds the last lane of a segment in its low byte, and the bits that name the segment in the next.
EMU_INLINE u32 segment(u32 c) {
    return c >> 8 & 31;
}

EMU_INLINE s32 last_lane(u32 lane, u32 c) {
    return (s32)((lane & segment(c)) | (c & 31 & ~segment(c)));
}

EMU_INLINE u32 within(u32 lane, u32 source, bool in_range) {
    return in_range ? source : lane | 1U << 31;
}

EMU_INLINE u32 at_most(u32 lane, u32 source, u32 c) {
    return within(lane, source, (s32)source <= last_lane(lane, c));
}

#define EMU_COLLECTIVE(name)                   \
    EMU_HANDLER(name) {                        \
        return run_collective(gang, op, name); \
    }
#include "emu/ops/warp.def"

EMU_HANDLER(active_mask) {
    struct emu_register *result = emu_result(gang, op, 0);
    u32 first = gang->active[emu_lowest(gang->warps)];
    if (!(emu_mask_warps(gang->active ^ first) & gang->warps)) {
        emu_set_uniform(result, gang->last_warp, 4, first);
    } else {
        EMU_EACH_BIT (warp, gang->warps)
            fill(emu_result_row(result, warp, 4), gang->active[warp]);
        emu_set_lanes(result, 4);
    }
    return emu_finish(gang, op);
}
