// Barriers, fences and warp collectives.
#include "emu/lower/lowering.h"

static emu_value exchanged(struct emu_lowering *lowering) {
    emu_value result = emu_temporary(lowering, EMU_NARROW);
    struct emu_preset exchange = {.kind = EMU_PRESET_EXCHANGE, .class = EMU_NARROW};
    emu_assign(lowering, result, emu_preset_value(lowering->compiler, exchange));
    return result;
}

// Lanes may wait at a collective, so it ends its node.
static void meet(struct emu_lowering *lowering, enum emu_opcode opcode, emu_value members, emu_value first,
                 emu_value second) {
    emu_value zero = emu_word(lowering, 0);
    emu_observe_sync(lowering, EMU_SYNC_WARP_ARRIVE, members);
    EMU_APPLY(lowering, opcode, members, first ? first : zero, second ? second : zero);
    emu_continue(lowering);
    emu_observe_sync(lowering, EMU_SYNC_WARP_LEAVE, members);
}

void emu_sync_warp(struct emu_lowering *lowering) {
    meet(lowering, EMU_warp_sync, emu_word(lowering, UINT32_MAX), 0, 0);
}

// The mask is the last operand. The old forms without .sync involve whoever is there.
static emu_value collective(struct emu_lowering *lowering, enum emu_opcode opcode, emu_value first,
                            emu_value second) {
    emu_value members = emu_take(lowering, PTX_MOD_SYNC)
                            ? emu_operand(lowering, lowering->instruction->operand_count - 1U)
                            : EMU_APPLY(lowering, EMU_active_mask, 0);
    meet(lowering, opcode, members, first, second);
    return exchanged(lowering);
}

static void write_results(struct emu_lowering *lowering, emu_value value, emu_value predicate) {
    emu_write(lowering, emu_item(&lowering->operands[0], 1), predicate);
    emu_write(lowering, emu_item(&lowering->operands[0], 0), value);
}

static void lower_shfl(struct emu_lowering *lowering) {
    enum ptx_modifier mode = EMU_TAKE_ANY(lowering, PTX_MOD_UP, PTX_MOD_DOWN, PTX_MOD_BFLY, PTX_MOD_IDX);
    enum emu_opcode opcode = mode == PTX_MOD_UP     ? EMU_shuffle_up
                             : mode == PTX_MOD_DOWN ? EMU_shuffle_down
                             : mode == PTX_MOD_BFLY ? EMU_shuffle_bfly
                                                    : EMU_shuffle_idx;
    emu_value lane = EMU_APPLY(lowering, opcode, emu_special(lowering, PTX_SPECIAL_LANEID, 0),
                               emu_operand(lowering, 2), emu_operand(lowering, 3));
    emu_value in_range = EMU_APPLY(lowering, EMU_lt_u32, lane, emu_word(lowering, EMU_WARP_SIZE));
    write_results(lowering, collective(lowering, EMU_warp_permute, emu_operand(lowering, 1), lane), in_range);
}

// Each lane offers one bit for true and another for false, and the mode asks which of them turned up.
static void lower_vote(struct emu_lowering *lowering) {
    enum { SOME_TRUE = 1, SOME_FALSE = 2 };
    enum ptx_modifier mode = EMU_TAKE_ANY(lowering, PTX_MOD_BALLOT, PTX_MOD_ALL, PTX_MOD_ANY, PTX_MOD_UNI);
    emu_value offer = emu_select(
        lowering, emu_operand(lowering, 1), emu_word(lowering, mode == PTX_MOD_ALL ? 0 : SOME_TRUE),
        emu_word(lowering, mode == PTX_MOD_ALL || mode == PTX_MOD_UNI ? SOME_FALSE : 0));
    emu_value result = collective(lowering, mode == PTX_MOD_UNI ? EMU_warp_or : EMU_warp_ballot, offer, 0);
    if (mode == PTX_MOD_ANY) result = emu_is_not_zero(lowering, result);
    if (mode == PTX_MOD_ALL) result = EMU_APPLY(lowering, EMU_eq_32, result, emu_word(lowering, 0));
    if (mode == PTX_MOD_UNI)
        result = EMU_APPLY(lowering, EMU_lt_u32, result, emu_word(lowering, SOME_TRUE | SOME_FALSE));
    emu_write(lowering, &lowering->operands[0], result);
}

static void lower_match(struct emu_lowering *lowering) {
    bool all = EMU_TAKE_ANY(lowering, PTX_MOD_ALL, PTX_MOD_ANY) == PTX_MOD_ALL;
    emu_value value = emu_operand(lowering, 1);
    emu_value high = lowering->type == PTX_B64 ? EMU_APPLY(lowering, EMU_high_word, value) : 0;
    emu_value lanes = collective(lowering, all ? EMU_warp_match_all : EMU_warp_match_any,
                                 emu_resize(lowering, value, EMU_NARROW), high);
    write_results(lowering, lanes, emu_is_not_zero(lowering, lanes));
}

static enum emu_opcode take_reduction(struct emu_lowering *lowering) {
    bool is_signed = emu_is_signed(lowering->type);
    switch (
        EMU_TAKE_ANY(lowering, PTX_MOD_ADD, PTX_MOD_MIN, PTX_MOD_MAX, PTX_MOD_AND, PTX_MOD_OR, PTX_MOD_XOR)) {
    case PTX_MOD_ADD: return EMU_warp_add;
    case PTX_MOD_MIN: return is_signed ? EMU_warp_min_s32 : EMU_warp_min_u32;
    case PTX_MOD_MAX: return is_signed ? EMU_warp_max_s32 : EMU_warp_max_u32;
    case PTX_MOD_AND: return EMU_warp_and;
    case PTX_MOD_OR: return EMU_warp_or;
    default: return EMU_warp_xor;
    }
}

static void lower_elect(struct emu_lowering *lowering) {
    emu_value lane = emu_special(lowering, PTX_SPECIAL_LANEID, 0);
    emu_value leader = collective(lowering, EMU_warp_min_u32, lane, 0);
    write_results(lowering, leader, EMU_APPLY(lowering, EMU_eq_32, leader, lane));
}

static void wait_at_barrier(struct emu_lowering *lowering, emu_value barrier, emu_value threads,
                            emu_value vote) {
    emu_observe_sync(lowering, EMU_SYNC_BARRIER_ARRIVE, barrier);
    EMU_APPLY(lowering, vote ? EMU_barrier_reduce : EMU_barrier_sync, barrier, threads, vote);
    emu_continue(lowering);
    emu_observe_sync(lowering, EMU_SYNC_BARRIER_LEAVE, barrier);
}

// The barrier counts votes; .and counts those against.
static void reduce_at_barrier(struct emu_lowering *lowering) {
    unsigned count = lowering->instruction->operand_count;
    enum ptx_modifier mode = EMU_TAKE_ANY(lowering, PTX_MOD_POPC, PTX_MOD_AND, PTX_MOD_OR);
    emu_value vote = emu_operand(lowering, count - 1);
    if (mode == PTX_MOD_AND) vote = EMU_APPLY(lowering, EMU_not_predicate, vote);
    wait_at_barrier(lowering, emu_operand(lowering, 1),
                    count == 4 ? emu_operand(lowering, 2) : emu_word(lowering, 0), vote);
    emu_value result = exchanged(lowering);
    if (mode == PTX_MOD_AND) result = EMU_APPLY(lowering, EMU_eq_32, result, emu_word(lowering, 0));
    if (mode == PTX_MOD_OR) result = emu_is_not_zero(lowering, result);
    emu_write(lowering, &lowering->operands[0], result);
}

static void lower_cluster_barrier(struct emu_lowering *lowering) {
    lowering->compiler->program->has_cluster_barrier = true;
    EMU_TAKE_ANY(lowering, PTX_MOD_RELEASE, PTX_MOD_RELAXED, PTX_MOD_ACQUIRE);
    if (emu_take(lowering, PTX_MOD_WAIT)) {
        // The warp meets here too, but that orders no memory, so observers are not told.
        emu_value zero = emu_word(lowering, 0);
        EMU_APPLY(lowering, EMU_warp_sync, emu_word(lowering, UINT32_MAX), zero, zero);
        emu_continue(lowering);
        EMU_APPLY(lowering, EMU_cluster_wait, 0);
        emu_continue(lowering);
        emu_observe_sync(lowering, EMU_SYNC_CLUSTER_LEAVE, 0);
    } else if (emu_take(lowering, PTX_MOD_ARRIVE)) {
        emu_sync_warp(lowering);
        emu_observe_sync(lowering, EMU_SYNC_CLUSTER_ARRIVE, 0);
        EMU_APPLY(lowering, EMU_cluster_arrive, 0);
    }
}

// .aligned only promises what we do not rely on.
static void lower_barrier(struct emu_lowering *lowering) {
    EMU_TAKE_ANY(lowering, PTX_MOD_CTA, PTX_MOD_ALIGNED, PTX_MOD_SYNC);
    if (emu_take(lowering, PTX_MOD_CLUSTER)) {
        lower_cluster_barrier(lowering);
    } else if (emu_take(lowering, PTX_MOD_WARP)) {
        meet(lowering, EMU_warp_sync, emu_operand(lowering, 0), 0, 0);
    } else if (emu_take(lowering, PTX_MOD_RED)) {
        reduce_at_barrier(lowering);
    } else if (emu_take(lowering, PTX_MOD_ARRIVE)) {
        emu_sync_warp(lowering);
        emu_observe_sync(lowering, EMU_SYNC_BARRIER_ARRIVE, emu_operand(lowering, 0));
        EMU_APPLY(lowering, EMU_barrier_arrive, emu_operand(lowering, 0), emu_operand(lowering, 1));
    } else {
        bool has_count = lowering->instruction->operand_count > 1;
        wait_at_barrier(lowering, emu_operand(lowering, 0),
                        has_count ? emu_operand(lowering, 1) : emu_word(lowering, 0), 0);
    }
}

// A cluster never leaves its worker, so a fence within one has nothing to order. Nor has a fence between
// proxies, which all reach memory the same way.
static void lower_fence(struct emu_lowering *lowering) {
    EMU_TAKE_ANY(lowering, PTX_MOD_SC, PTX_MOD_ACQ_REL, PTX_MOD_ACQUIRE, PTX_MOD_RELEASE);
    EMU_TAKE_ANY(lowering, PTX_MOD_CTA, PTX_MOD_CLUSTER, PTX_MOD_SYNC_RESTRICT_SHARED_CTA,
                 PTX_MOD_SYNC_RESTRICT_SHARED_CLUSTER, PTX_MOD_MBARRIER_INIT);
    if (emu_take(lowering, PTX_MOD_PROXY))
        EMU_TAKE_ANY(lowering, PTX_MOD_ALIAS, PTX_MOD_ASYNC, PTX_MOD_ASYNC_GENERIC, PTX_MOD_TENSORMAP_GENERIC,
                     PTX_MOD_GLOBAL, PTX_MOD_SHARED_CTA, PTX_MOD_SHARED_CLUSTER);
    else
        emu_observe_sync(lowering, EMU_SYNC_FENCE, 0);
    if (EMU_TAKE_ANY(lowering, PTX_MOD_GPU, PTX_MOD_GL, PTX_MOD_SYS)) EMU_APPLY(lowering, EMU_fence, 0);
}

bool emu_lower_sync(struct emu_lowering *lowering) {
    switch (lowering->instruction->opcode) {
    case PTX_OP_BAR:
    case PTX_OP_BARRIER: lower_barrier(lowering); return true;
    case PTX_OP_MEMBAR:
    case PTX_OP_FENCE: lower_fence(lowering); return true;
    case PTX_OP_SHFL: lower_shfl(lowering); return true;
    case PTX_OP_VOTE: lower_vote(lowering); return true;
    case PTX_OP_MATCH: lower_match(lowering); return true;
    case PTX_OP_ELECT: lower_elect(lowering); return true;
    case PTX_OP_REDUX:
        if (emu_is_float(lowering->type)) return false;
        write_results(lowering, collective(lowering, take_reduction(lowering), emu_operand(lowering, 1), 0),
                      0);
        return true;
    case PTX_OP_ACTIVEMASK: write_results(lowering, EMU_APPLY(lowering, EMU_active_mask, 0), 0); return true;
    case PTX_OP_NANOSLEEP: EMU_APPLY(lowering, EMU_sleep, emu_operand(lowering, 0)); return true;
    default: return false;
    }
}
