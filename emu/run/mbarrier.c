#include "emu/run/mbarrier.h"

#include "emu/run/fault.h"
#include "emu/run/spaces.h"

enum { TRANSACTIONS_SIGN = EMU_MBARRIER_MOST + 1, TRANSACTIONS_FIELD = 2 * TRANSACTIONS_SIGN - 1 };

struct mbarrier {
    int64_t pending, expected, transactions;
    bool valid, phase;
};

static struct mbarrier unpack(uint64_t bits) {
    int64_t transactions = (int64_t)(bits >> EMU_MBARRIER_TRANSACTIONS & TRANSACTIONS_FIELD);
    return (struct mbarrier){
        .pending = (int64_t)(bits >> EMU_MBARRIER_PENDING & EMU_MBARRIER_MOST),
        .expected = (int64_t)(bits >> EMU_MBARRIER_EXPECTED & EMU_MBARRIER_MOST),
        .transactions = (transactions ^ TRANSACTIONS_SIGN) - TRANSACTIONS_SIGN,
        .valid = bits >> EMU_MBARRIER_VALID & 1,
        .phase = bits >> EMU_MBARRIER_PHASE,
    };
}

static uint64_t pack(struct mbarrier barrier) {
    return (uint64_t)barrier.pending << EMU_MBARRIER_PENDING |
           (uint64_t)barrier.expected << EMU_MBARRIER_EXPECTED |
           ((uint64_t)barrier.transactions & TRANSACTIONS_FIELD) << EMU_MBARRIER_TRANSACTIONS |
           (uint64_t)barrier.valid << EMU_MBARRIER_VALID | (uint64_t)barrier.phase << EMU_MBARRIER_PHASE;
}

uint64_t *emu_mbarrier_find(struct emu_gang *gang, const struct emu_op *op, uint32_t lane,
                            enum emu_access_kind kind, uint64_t address) {
    struct emu_span span = {PTX_SHARED, kind, address, sizeof(uint64_t), sizeof(uint64_t)};
    uint64_t *object = (uint64_t *)emu_locate_span(gang, op, lane, span);
    address -= EMU_SHARED_WINDOW;
    if (!object || op->argument.mbarrier.may_be_remote ||
        emu_shared_owner(gang->block, &address) == gang->block)
        return object;
    emu_fault(gang, op, lane, EMU_FAULT_INVALID_SPACE,
              "this instruction cannot work on an mbarrier in another block of the cluster");
    return NULL;
}

// These return what is wrong, or NULL.

static const char *apply(struct mbarrier *barrier, enum emu_mbarrier_action action, uint32_t count) {
    if (count > EMU_MBARRIER_MOST) return "the count is above 1048575";
    switch (action) {
    case EMU_MBARRIER_INIT:
        *barrier = (struct mbarrier){.pending = count, .expected = count, .valid = true};
        return count ? NULL : "it must expect an arrival";
    case EMU_MBARRIER_INVALIDATE: barrier->valid = false; return NULL;
    case EMU_MBARRIER_EXPECT: barrier->transactions += count; break;
    case EMU_MBARRIER_COMPLETE: barrier->transactions -= count; break;
    case EMU_MBARRIER_DROP: barrier->expected -= count; break;
    case EMU_MBARRIER_ARRIVE:
    case EMU_MBARRIER_ARRIVE_EARLY: barrier->pending -= count; break;
    }
    if (!barrier->valid) return "it has not been initialised, or has been invalidated";
    if (barrier->pending < 0 || barrier->expected < 0) return "that is more arrivals than it expects";
    if (barrier->transactions < -EMU_MBARRIER_MOST || barrier->transactions > EMU_MBARRIER_MOST)
        return "its count of transactions overflows";
    return NULL;
}

static const char *advance(struct mbarrier *barrier, enum emu_mbarrier_action action) {
    if (barrier->pending || barrier->transactions) return NULL;
    if (action == EMU_MBARRIER_ARRIVE_EARLY) return "a .noComplete arrival would complete its phase";
    barrier->phase = !barrier->phase;
    barrier->pending = barrier->expected;
    return NULL;
}

bool emu_mbarrier_update(struct emu_gang *gang, const struct emu_op *op, uint32_t lane, uint64_t *object,
                         uint32_t count) {
    enum emu_mbarrier_action action = op->argument.mbarrier.action;
    struct mbarrier barrier = unpack(*object);
    const char *problem = apply(&barrier, action, count);
    if (!problem && count) problem = advance(&barrier, action);
    if (problem)
        return emu_fault(gang, op, lane, EMU_FAULT_ILLEGAL_INSTRUCTION,
                         "invalid use of an mbarrier, with a count of %u: %s", count, problem);
    gang->block->signalled |= barrier.phase != *object >> EMU_MBARRIER_PHASE;
    *object = pack(barrier);
    return true;
}
