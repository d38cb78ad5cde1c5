// Atomic updates: real ones in global memory, and plain ones in shared memory, which only one worker can see.
#include "emu/ops/lane_types.h"
#include "emu/ops/transfer.h"

typedef uint64_t update_function(uint64_t old, uint64_t b, uint64_t c, bool is_shared);

// One warp's part in an atomic operation. In a handler, the first three fields are constants.
struct update {
    update_function *meaning;
    uint32_t element, lane_size;
    const void *b, *c;
    void *old;
};

EMU_INLINE uint64_t updated(const struct update *update, uint32_t lane, uint64_t old, bool is_shared) {
    return update->meaning(old, emu_row_lane(update->b, lane, update->lane_size),
                           emu_row_lane(update->c, lane, update->lane_size), is_shared);
}

EMU_INLINE uint64_t load(const void *memory, uint32_t element) {
    return element == 8   ? __atomic_load_n((const uint64_t *)memory, __ATOMIC_ACQUIRE)
           : element == 4 ? __atomic_load_n((const uint32_t *)memory, __ATOMIC_ACQUIRE)
                          : __atomic_load_n((const uint16_t *)memory, __ATOMIC_ACQUIRE);
}

// An update that changes nothing writes nothing, so that a spinning lock does not steal the holder's cache
// line.
EMU_INLINE bool replace(void *memory, uint32_t element, uint64_t old, uint64_t new) {
    if (old == new) return true;
    return element == 8   ? __sync_bool_compare_and_swap((uint64_t *)memory, old, new)
           : element == 4 ? __sync_bool_compare_and_swap((uint32_t *)memory, (uint32_t)old, (uint32_t) new)
                          : __sync_bool_compare_and_swap((uint16_t *)memory, (uint16_t)old, (uint16_t) new);
}

EMU_INLINE void update_lane(const struct update *update, uint32_t lane, void *memory, bool is_shared) {
    uint64_t old;
    if (is_shared) {
        old = emu_peek(memory, 0, update->element);
        emu_poke(memory, 0, update->element, updated(update, lane, old, true));
    } else {
        do
            old = load(memory, update->element);
        while (!replace(memory, update->element, old, updated(update, lane, old, false)));
    }
    emu_set_row_lane(update->old, lane, update->lane_size, old);
}

// Lanes that share an address take their turns in a host register, and cost one atomic between them.
EMU_INLINE void update_together(const struct update *update, uint32_t lanes, void *memory, bool is_shared) {
    uint64_t seen[EMU_WARP_SIZE], old, value;
    do {
        value = old = load(memory, update->element);
        EMU_EACH_BIT (lane, lanes) {
            seen[lane] = value;
            value = updated(update, lane, value, is_shared);
        }
    } while (!replace(memory, update->element, old, value));
    EMU_EACH_BIT (lane, lanes)
        emu_set_row_lane(update->old, lane, update->lane_size, seen[lane]);
}

// Updates lanes for as long as they are in the operation's range. Returns those that it left.
EMU_INLINE uint32_t update_in_range(const struct update *update, const struct emu_target *target,
                                    const void *addresses, uint32_t lanes, bool is_shared) {
    if (lanes == EMU_ALL_LANES) {
        _Pragma("GCC unroll 4") for (uint32_t lane = 0; lane < EMU_WARP_SIZE; lane++) {
            uint64_t offset = emu_target_offset(target, emu_row_lane(addresses, lane, target->address_size));
            if (!emu_target_holds(target, offset, 1)) return EMU_ALL_LANES << lane;
            update_lane(update, lane, target->host + offset, is_shared);
        }
        return 0;
    }
    for (; lanes; lanes &= lanes - 1) {
        uint32_t lane = emu_lowest(lanes);
        uint64_t offset = emu_target_offset(target, emu_row_lane(addresses, lane, target->address_size));
        if (!emu_target_holds(target, offset, 1)) break;
        update_lane(update, lane, target->host + offset, is_shared);
    }
    return lanes;
}

EMU_INLINE bool update_warp(struct emu_gang *gang, const struct emu_op *op, const struct update *update,
                            uint32_t warp, uint32_t address_size) {
    const struct emu_register *address = emu_source(gang, op, 0);
    const void *addresses = emu_row(emu_rows(address), warp, address_size);
    for (uint32_t lanes = gang->active[warp]; lanes;) {
        if (!(address->form & EMU_UNIFORM)) {
            struct emu_target target = emu_target(gang, op, update->element, address_size);
            bool is_shared = address_size == 4 || target.host == gang->ranges[EMU_SHARED_RANGE].host;
            lanes = update_in_range(update, &target, addresses, lanes, is_shared);
            if (!lanes) break;
        }
        // This also makes the lane's allocation the operation's range.
        struct emu_place place;
        uint32_t lane = warp * EMU_WARP_SIZE + emu_lowest(lanes);
        if (!emu_locate(gang, op, lane, op->argument.access, emu_lane_address(gang, op, lane), &place))
            return false;
        uint32_t served = address->form & EMU_UNIFORM ? lanes : lanes & -lanes;
        update_together(update, served, place.host, place.space == PTX_SHARED);
        lanes &= ~served;
    }
    return true;
}

EMU_INLINE const struct emu_op *atomic(struct emu_gang *gang, const struct emu_op *op, struct update update) {
    const struct emu_register *b = emu_source(gang, op, 1), *c = emu_source(gang, op, op->source_count - 1U);
    if (emu_is_unspread(gang, emu_source(gang, op, 0)->form | b->form | c->form))
        return emu_spread_and_retry(gang, op, 0, op->source_count);
    struct emu_register *result = emu_result(gang, op, 0);
    EMU_EACH_BIT (warp, gang->warps) {
        update.b = emu_row(emu_rows(b), warp, update.lane_size);
        update.c = emu_row(emu_rows(c), warp, update.lane_size);
        update.old = emu_result_row(result, warp, update.lane_size);
        bool done = emu_has_wide_address(op->argument.access) ? update_warp(gang, op, &update, warp, 8)
                                                              : update_warp(gang, op, &update, warp, 4);
        if (!done) return NULL;
    }
    emu_set_lanes(result, update.lane_size);
    return emu_finish(gang, op);
}

EMU_INLINE float flushed(float value) {
    return ftz_decode(bits_of_float(value));
}

#define BOTH_HALVES(meaning) (u32)(meaning(old, b, 0, false) | meaning(old >> 16, b >> 16, 0, false) << 16)

enum { SIZE_u16 = 2, SIZE_f16 = 2, SIZE_bf16 = 2, SIZE_u32 = 4, SIZE_s32 = 4, SIZE_f32 = 4 };
enum { SIZE_u64 = 8, SIZE_s64 = 8, SIZE_f64 = 8 };

#define EMU_ATOMIC(name, T, meaning)                                                                        \
    static inline uint64_t name##_of(uint64_t old_bits, uint64_t b_bits, uint64_t c_bits, bool is_shared) { \
        __attribute__((unused)) T old = T##_decode((T##_bits)old_bits), b = T##_decode((T##_bits)b_bits),   \
                                  c = T##_decode((T##_bits)c_bits);                                         \
        (void)is_shared;                                                                                    \
        return T##_encode(meaning);                                                                         \
    }                                                                                                       \
    EMU_HANDLER(name) {                                                                                     \
        return atomic(gang, op, (struct update){name##_of, SIZE_##T, sizeof(T##_bits), NULL, NULL, NULL});  \
    }

#include "emu/ops/atomic.def"
