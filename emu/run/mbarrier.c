#include "emu/run/mbarrier.h"

#include "emu/run/fault.h"
#include "emu/run/spaces.h"

struct mbarrier {
    int64_t pending, expected, transactions;
    int64_t most; // that a count can hold
    bool valid, phase;
};

// The count of transactions is signed, and has all the bits up to EMU_MBARRIER_VALID.
static struct mbarrier unpack(uint64_t bits, unsigned width) {
    uint64_t most = (UINT64_C(1) << width) - 1;
    unsigned above = 64 - EMU_MBARRIER_VALID;
    return (struct mbarrier){
        .pending = (int64_t)(bits & most),
        .expected = (int64_t)(bits >> width & most),
        .transactions = (int64_t)(bits << above) >> (above + 2 * width),
        .most = (int64_t)most,
        .valid = bits >> EMU_MBARRIER_VALID & 1,
        .phase = bits >> EMU_MBARRIER_PHASE,
    };
}

static uint64_t pack(struct mbarrier barrier, unsigned width) {
    uint64_t counts = (uint64_t)barrier.pending | (uint64_t)barrier.expected << width |
                      (uint64_t)barrier.transactions << 2 * width;
    uint64_t valid = UINT64_C(1) << EMU_MBARRIER_VALID, phase = UINT64_C(1) << EMU_MBARRIER_PHASE;
    return (counts & (valid - 1)) | (barrier.valid ? valid : 0) | (barrier.phase ? phase : 0);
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
    if (count > barrier->most) return "the count is too large";
    switch (action) {
    case EMU_MBARRIER_INIT:
        *barrier = (struct mbarrier){.pending = count, .expected = count, .valid = true};
        return NULL;
    case EMU_MBARRIER_INVALIDATE: barrier->valid = false; return NULL;
    case EMU_MBARRIER_EXPECT: barrier->transactions += count; break;
    case EMU_MBARRIER_COMPLETE: barrier->transactions -= count; break;
    case EMU_MBARRIER_DROP: barrier->expected -= count; break;
    case EMU_MBARRIER_ARRIVE:
    case EMU_MBARRIER_ARRIVE_EARLY: barrier->pending -= count; break;
    }
    if (!barrier->valid) return "it has not been initialised, or has been invalidated";
    if (barrier->pending < 0 || barrier->expected < 0) return "that is more arrivals than it expects";
    if (barrier->transactions < -barrier->most || barrier->transactions > barrier->most)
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
    unsigned width = emu_mbarrier_count_bits(gang->block->launch->program);
    struct mbarrier barrier = unpack(*object, width);
    const char *problem = apply(&barrier, action, count);
    if (!problem && count) problem = advance(&barrier, action);
    if (problem)
        return emu_fault(gang, op, lane, EMU_FAULT_ILLEGAL_INSTRUCTION,
                         "invalid use of an mbarrier, with a count of %u: %s", count, problem);
    gang->block->signalled |= barrier.phase != *object >> EMU_MBARRIER_PHASE;
    *object = pack(barrier, width);
    return true;
}
