#include "emu/run/host_call.h"

#include "emu/run/fault.h"
#include "emu/run/spaces.h"

struct emu_thread {
    struct emu_gang *gang;
    const struct emu_op *op;
    uint32_t lane;
};

struct emu_dim3 emu_thread_block_index(const struct emu_thread *thread) {
    return thread->gang->block->index;
}

struct emu_dim3 emu_thread_index(const struct emu_thread *thread) {
    return emu_thread_of_lane(thread->gang, thread->lane);
}

bool emu_thread_read(struct emu_thread *thread, uint64_t address, void *bytes, size_t size) {
    struct emu_access access = {.range = EMU_HOST_CALL_RANGE,
                                .space = PTX_GENERIC,
                                .kind = EMU_ACCESS_READ,
                                .element = 1,
                                .count = 1};
    for (size_t done = 0; done < size; done++)
        if (!emu_read_memory(thread->gang, thread->op, thread->lane, access, address + done,
                             (uint8_t *)bytes + done))
            return false;
    return true;
}

void emu_thread_fail_assertion(struct emu_thread *thread) {
    emu_fault(thread->gang, thread->op, thread->lane, EMU_FAULT_ASSERT, "failed assertion");
}

void emu_thread_fail(struct emu_thread *thread, const char *reason) {
    emu_fault(thread->gang, thread->op, thread->lane, EMU_FAULT_HOST_CALL, "%s", reason);
}

bool emu_call_host(struct emu_gang *gang, const struct emu_op *op, struct emu_register *result) {
    const struct emu_host_function *function = op->argument.host_function;
    const uint32_t *sources = gang->details[emu_pc(gang, op)].sources;
    EMU_EACH_BIT (warp, gang->warps)
        EMU_EACH_BIT (lane, gang->active[warp]) {
            struct emu_thread thread = {gang, op, warp * EMU_WARP_SIZE + lane};
            uint64_t arguments[EMU_MOST_HOST_ARGUMENTS];
            for (unsigned index = 0; index < op->source_count; index++)
                arguments[index] = emu_lane(gang, emu_register(gang, sources[index]), thread.lane);
            emu_set_row_lane(result->rows, thread.lane, 8, function->call(function, &thread, arguments));
        }
    emu_set_lanes(result, 8);
    return !gang->block->failed;
}
