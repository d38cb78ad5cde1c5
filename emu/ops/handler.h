// What every handler is made of. The files in this folder are compiled once for each host variant.
#pragma once

#include "emu/lane_bits.h"
#include "emu/run/state.h"

#define EMU_JOIN_NOW(name, variant) name##_##variant
#define EMU_JOIN(name, variant) EMU_JOIN_NOW(name, variant)
// Gives each variant's copy of a function its own symbol.
#define EMU_PER_VARIANT(name) EMU_JOIN(name, EMU_VARIANT)

#define EMU_HANDLER(name) \
    const struct emu_op *EMU_PER_VARIANT(emu_run_##name)(struct emu_gang * gang, const struct emu_op *op)

#define EMU_OPERATION(name, result, traits) EMU_HANDLER(name);
#include "emu/ops/all.def"

// A family's file writes these handlers out, so their rows make no code.
#define EMU_CUSTOM(name, result, traits)

// A result may be the same register as a source, but no lane depends on another.
#ifdef __clang__
#define EMU_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define EMU_INDEPENDENT _Pragma("GCC ivdep")
#endif
#define EMU_EACH_LANE(lane, count) EMU_INDEPENDENT for (size_t lane = 0; lane < (count); lane++)

#define EMU_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define EMU_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define emu_spread EMU_PER_VARIANT(emu_spread)
#define emu_spread_and_retry EMU_PER_VARIANT(emu_spread_and_retry)
#define emu_merge_results EMU_PER_VARIANT(emu_merge_results)

// Fills in the rows of an affine value, for the given warps.
void emu_spread(struct emu_gang *gang, struct emu_register *value, uint32_t warps);
// Does that for sources `first` to `end` - 1, and returns `op`. As a tail call, it keeps the handler a leaf.
const struct emu_op *emu_spread_and_retry(struct emu_gang *gang, const struct emu_op *op, unsigned first,
                                          unsigned end);
const struct emu_op *emu_merge_results(struct emu_gang *gang, const struct emu_op *op);

EMU_INLINE bool emu_is_unspread(const struct emu_gang *gang, uint32_t form) {
    return EMU_UNLIKELY(form & gang->warps);
}

EMU_INLINE bool emu_must_merge(const struct emu_gang *gang, const struct emu_op *op) {
    return (gang->kept & op->overwrites) != 0;
}

// Where to write a result, in any form and with no regard for the mask. When waiting lanes still need the
// register, this is a scratch register instead, and emu_finish copies the active lanes across.
EMU_INLINE struct emu_register *emu_result(struct emu_gang *gang, const struct emu_op *op, unsigned index) {
    return emu_register(gang, emu_must_merge(gang, op) ? gang->scratch[index] : op->results[index]);
}

EMU_INLINE const struct emu_op *emu_finish(struct emu_gang *gang, const struct emu_op *op) {
    return emu_must_merge(gang, op) ? emu_merge_results(gang, op) : op + 1;
}

EMU_INLINE void emu_write_predicate(struct emu_gang *gang, const struct emu_op *op, emu_mask value) {
    emu_mask *predicate = &emu_register(gang, op->results[0])->predicate;
    *predicate = (*predicate & ~gang->active) | (value & gang->active);
}

EMU_INLINE uint32_t emu_first_active(const struct emu_gang *gang) {
    uint32_t warp = emu_lowest(gang->warps);
    return warp * EMU_WARP_SIZE + emu_lowest(gang->active[warp]);
}

// Whether `lane` is in `lanes`, in a way that compilers turn into vector code.
EMU_INLINE bool emu_has_lane(uint32_t lanes, size_t lane) {
    return (lanes & emu_lane_bits[lane]) == emu_lane_bits[lane];
}

// to = `lanes` ? chosen : other, for a row of values of `size` bytes.
EMU_INLINE void emu_blend_row(void *to, const void *chosen, const void *other, uint32_t lanes,
                              uint32_t size) {
    EMU_EACH_LANE (lane, EMU_WARP_SIZE) {
        if (size == 8) {
            uint64_t yes = ((const uint64_t *)chosen)[lane], no = ((const uint64_t *)other)[lane];
            ((uint64_t *)to)[lane] = (uint64_t)lanes >> lane & 1 ? yes : no;
        } else {
            uint32_t yes = ((const uint32_t *)chosen)[lane], no = ((const uint32_t *)other)[lane];
            ((uint32_t *)to)[lane] = emu_has_lane(lanes, lane) ? yes : no;
        }
    }
}

EMU_INLINE void emu_copy_row(void *to, const void *from, uint32_t size) {
    for (size_t part = 0; part < (size_t)size * EMU_WARP_SIZE / sizeof(emu_mask); part++)
        ((emu_mask *)to)[part] = ((const emu_mask *)from)[part];
}

// A bit for each lane, from flags that are 0 or -1.
EMU_INLINE uint32_t emu_pack_lanes(const int32_t flags[EMU_WARP_SIZE]) {
    return emu_signs(flags) | emu_signs(flags + 8) << 8 | emu_signs(flags + 16) << 16 |
           emu_signs(flags + 24) << 24;
}

// The lanes of a row that hold `bits`.
EMU_INLINE uint32_t emu_lanes_equal(const void *row, uint64_t bits, uint32_t size) {
    _Alignas(32) int32_t flags[EMU_WARP_SIZE];
    EMU_EACH_LANE (lane, EMU_WARP_SIZE)
        flags[lane] = size == 8 ? -(((const uint64_t *)row)[lane] == bits)
                                : -(((const uint32_t *)row)[lane] == (uint32_t)bits);
    return emu_pack_lanes(flags);
}
