#include "emu/debug/state.h"
#include "emu/run/float_state.h"
#include "emu/run/spaces.h"

#include <stdlib.h>

enum { SLICE_INSTRUCTIONS = 1 << 16 };

// The moment before an instruction.
struct emu_mark {
    const struct ptx_instruction *instruction;
    uint32_t pc;
};

static void notice_access(void *data, const struct emu_access_event *event) {
    struct emu_machine *machine = data;
    if (machine->watch_count) emu_watches_notice(machine, event);
    if (machine->history.present || event->space != PTX_GLOBAL || event->kind == EMU_ACCESS_READ) return;
    EMU_EACH_BIT (lane, event->site.lanes)
        if (!emu_range_holds(&machine->history.undo.recent, event->addresses[lane], event->size))
            emu_history_save(machine, event->addresses[lane], event->size);
}

static bool add_own_observer(struct emu_machine *machine) {
    const struct emu_launch_config *given = &machine->given;
    machine->observers = calloc(1 + given->observer_count, sizeof *machine->observers);
    if (!machine->observers) return false;
    machine->observers[0] = (struct emu_observer){.data = machine, .access = notice_access};
    for (size_t index = 0; index < given->observer_count; index++) {
        machine->observers[1 + index] = given->observers[index];
        machine->owner_wants_accesses |= given->observers[index].access != NULL;
    }
    struct emu_launch_config *config = &machine->launch->config;
    config->observers = machine->observers;
    config->observer_count++;
    if (!machine->owner_wants_accesses) config->next_access_id = &machine->own_access_id;
    return true;
}

static int compare_marks(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const struct emu_mark *)left)->instruction,
              b = (uintptr_t)((const struct emu_mark *)right)->instruction;
    return (a > b) - (a < b);
}

static bool is_implied(const struct emu_op *moment) {
    return moment->argument.number != 0;
}

static bool list_marks(struct emu_machine *machine) {
    const struct emu_program *program = machine->launch->program;
    machine->marks = calloc(program->ops.count, sizeof *machine->marks);
    if (!machine->marks) return false;
    for (uint32_t pc = 0; pc < program->ops.count; pc++)
        if (program->ops.items[pc].opcode == EMU_moment && !is_implied(&program->ops.items[pc]))
            machine->marks[machine->mark_count++] =
                (struct emu_mark){program->details.items[pc].instruction, pc};
    qsort(machine->marks, machine->mark_count, sizeof *machine->marks, compare_marks);
    return true;
}

struct emu_machine *emu_machine_create(struct emu_launch *launch, struct emu_monitor monitor) {
    struct emu_machine *machine = calloc(1, sizeof *machine);
    if (!machine) return NULL;
    *machine = (struct emu_machine){.launch = launch,
                                    .monitor = monitor,
                                    .at.followed = EMU_NO_WARP,
                                    .history.undo.memory = launch->config.memory,
                                    .given = launch->config};
    if (emu_stage_open(&machine->stage, launch))
        machine->history.new_units = calloc(machine->stage.capacity, sizeof *machine->history.new_units);
    if (machine->history.new_units && emu_stepper_open(machine) && list_marks(machine) &&
        add_own_observer(machine))
        return machine;
    emu_machine_destroy(machine);
    return NULL;
}

void emu_machine_destroy(struct emu_machine *machine) {
    if (!machine) return;
    emu_history_close(machine);
    emu_stage_close(&machine->stage);
    emu_watches_close(machine);
    machine->launch->config = machine->given;
    machine->launch->note_host_store = NULL;
    free(machine->observers);
    free(machine->marks);
    free(machine->roles);
    free(machine);
}

const struct ptx_function *emu_machine_function(const struct emu_machine *machine, size_t index) {
    const struct emu_debug_map *map = &machine->launch->program->debug_map;
    return index < map->functions.count ? map->functions.items[index].function : NULL;
}

void emu_machine_mark(struct emu_machine *machine, const struct ptx_instruction *instruction) {
    const struct emu_mark key = {.instruction = instruction};
    const struct emu_mark *mark =
        bsearch(&key, machine->marks, machine->mark_count, sizeof key, compare_marks);
    if (mark) machine->roles[mark->pc] = EMU_ROLE_MARKED;
}

void emu_machine_clear_marks(struct emu_machine *machine) {
    for (size_t index = 0; index < machine->mark_count; index++)
        machine->roles[machine->marks[index].pc] = EMU_ROLE_MOMENT;
}

// Asking the monitor

static bool is_warp(const struct emu_gang *gang, struct emu_warp_id warp) {
    return gang->first_warp == warp.warp && gang->block->number == warp.block;
}

static bool stops_here(struct emu_machine *machine, struct emu_warp_id followed) {
    struct emu_gang *gang = machine->at.gang;
    bool is_marked = machine->roles[emu_pc(gang, gang->paused_at)] == EMU_ROLE_MARKED;
    if (!(is_marked || is_warp(gang, followed)) || gang->was_offered || is_implied(gang->paused_at))
        return false;
    gang->was_offered = true;
    struct emu_moment moment = emu_machine_moment(machine);
    return machine->monitor.stops_before(machine->monitor.data, &moment);
}

static enum emu_halt give_up_replay(struct emu_machine *machine) {
    emu_watches_report(machine, false);
    emu_history_return(machine);
    emu_history_forget(machine);
    return EMU_HALT_DIVERGED;
}

// From the snapshot that it has gone back to.
static bool replay_to(struct emu_machine *machine, uint64_t time) {
    while (machine->at.time < time) {
        if (!emu_history_replay(machine)) return false;
        if (machine->is_touched) emu_watches_report(machine, false);
    }
    return true;
}

// Forwards

void emu_machine_halt(struct emu_machine *machine) {
    machine->must_halt = true;
}

static enum emu_halt halt_before_last(struct emu_machine *machine) {
    uint64_t now = machine->at.time;
    machine->must_halt = false;
    emu_watches_report(machine, false);
    if (emu_history_rewind(machine, now) && !replay_to(machine, now - 1)) give_up_replay(machine);
    if (machine->at.faulted) return EMU_HALT_FAULT;
    return machine->at.gang ? EMU_HALT_OBSERVED : EMU_HALT_END;
}

static void follow(struct emu_machine *machine, struct emu_warp_id warp) {
    if (warp.block == machine->at.followed.block && warp.warp == machine->at.followed.warp) return;
    if (machine->at.time >= machine->history.next_time) emu_history_record(machine);
    struct emu_warp_id *entry = emu_history_note(machine, EMU_ENTRY_FOLLOW, 0, sizeof *entry);
    if (entry) *entry = warp;
    emu_stepper_follow(machine, warp);
}

// The user has seen where these warps stand, so a stop there would be no news.
static void excuse_starting_moments(struct emu_machine *machine, struct emu_warp_id followed) {
    struct emu_gang *gang = emu_find_gang(machine, followed);
    if (gang && emu_gang_can_run(gang)) gang->was_offered = true;
    if (machine->at.gang) machine->at.gang->was_offered = true;
}

// False if replay has diverged.
static bool advance(struct emu_machine *machine, struct emu_warp_id followed) {
    struct emu_history *history = &machine->history;
    if (!history->present) {
        if (machine->at.time >= history->next_time) emu_history_record(machine);
        emu_stepper_step(machine);
        return true;
    }
    if (!emu_history_replay(machine)) return false;
    if (machine->at.time < history->present->position.time) return true;
    emu_history_return(machine);
    machine->is_spinning = false;
    if (!machine->at.faulted) follow(machine, followed);
    return true;
}

static bool has_exited(const struct emu_machine *machine, struct emu_warp_id warp) {
    const struct emu_gang *gang = emu_find_gang(machine, warp);
    return !gang || !gang->live[0];
}

static enum emu_halt run_slice(struct emu_machine *machine, struct emu_warp_id followed) {
    struct emu_position *at = &machine->at;
    bool was_live = !has_exited(machine, followed);
    machine->is_spinning = false;
    for (uint64_t end = at->time + SLICE_INSTRUCTIONS;;) {
        bool may_exit = was_live && is_warp(at->gang, followed);
        if (!advance(machine, followed)) return give_up_replay(machine);
        if (machine->must_halt) return halt_before_last(machine);
        bool stops = machine->is_touched && emu_watches_report(machine, at->gang && !at->faulted);
        if (at->faulted) return EMU_HALT_FAULT;
        if (!at->gang) return EMU_HALT_END;
        stops |= stops_here(machine, followed);
        if (stops || (may_exit && has_exited(machine, followed))) return EMU_HALT_ASKED;
        if (machine->is_spinning && !machine->history.present) return EMU_HALT_SPINNING;
        if (at->time >= end) return EMU_HALT_SLICE;
    }
}

static enum emu_halt run_forwards(struct emu_machine *machine, struct emu_warp_id followed) {
    struct emu_position *at = &machine->at;
    if (atomic_load(&machine->launch->stopped)) return EMU_HALT_END;
    if (!machine->has_started)
        emu_stepper_choose(machine);
    else if (!machine->is_under_way)
        excuse_starting_moments(machine, followed);
    machine->has_started = true;

    if (at->gang && !machine->history.present) follow(machine, followed);
    if (at->faulted) return EMU_HALT_FAULT;
    if (!at->gang) return EMU_HALT_END;
    return stops_here(machine, followed) ? EMU_HALT_ASKED : run_slice(machine, followed);
}

enum emu_halt emu_machine_run(struct emu_machine *machine, const struct emu_warp_id *followed) {
    struct emu_float_state saved = emu_float_state_enter();
    enum emu_halt halt = run_forwards(machine, followed ? *followed : EMU_NO_WARP);
    emu_float_state_leave(&saved);
    machine->is_under_way = halt == EMU_HALT_SLICE || halt == EMU_HALT_SPINNING;
    // When the host is out of memory, there is no instruction to stand at.
    return halt == EMU_HALT_FAULT && !machine->launch->fault.instruction ? EMU_HALT_END : halt;
}

// Backwards

// Replays as far as the time `end`, and sets `found` to the last time at which the monitor would stop.
static bool search(struct emu_machine *machine, struct emu_warp_id followed, uint64_t end, uint64_t *found) {
    while (machine->at.time < end) {
        uint64_t time = machine->at.time;
        if (stops_here(machine, followed)) *found = time;
        if (!emu_history_replay(machine)) return false;
        if (machine->is_touched && emu_watches_report(machine, !machine->at.faulted)) *found = time;
    }
    return true;
}

static bool seek(struct emu_machine *machine, uint64_t time) {
    emu_history_rewind(machine, time + 1);
    return replay_to(machine, time);
}

static enum emu_halt run_backwards(struct emu_machine *machine, struct emu_warp_id followed) {
    uint64_t end = machine->at.time, found = UINT64_MAX;
    if (!emu_history_rewind(machine, end)) return EMU_HALT_OLDEST;
    uint64_t start = machine->at.time;
    if (!search(machine, followed, end, &found) || !seek(machine, found == UINT64_MAX ? start : found))
        return give_up_replay(machine);
    if (found != UINT64_MAX) return EMU_HALT_ASKED;
    return start == machine->history.snapshots[0]->position.time ? EMU_HALT_OLDEST : EMU_HALT_SLICE;
}

enum emu_halt emu_machine_run_back(struct emu_machine *machine, const struct emu_warp_id *followed) {
    struct emu_float_state saved = emu_float_state_enter();
    enum emu_halt halt = run_backwards(machine, followed ? *followed : EMU_NO_WARP);
    emu_float_state_leave(&saved);
    machine->is_under_way = false;
    return halt;
}

// Where it stands

struct emu_moment emu_machine_moment(const struct emu_machine *machine) {
    const struct emu_gang *gang = machine->at.gang;
    const struct emu_fault *fault = emu_machine_fault(machine);
    if (fault) {
        struct emu_thread_id thread = {emu_linear(fault->block, machine->given.grid),
                                       (uint32_t)emu_linear(fault->thread, machine->given.block)};
        return (struct emu_moment){emu_warp_of(thread),
                                   gang ? gang->active[0] : 1U << thread.thread % EMU_WARP_SIZE,
                                   emu_machine_lane(machine, thread).at};
    }
    if (!gang) return (struct emu_moment){.warp = EMU_NO_WARP};
    const struct emu_op_detail *detail = &gang->details[emu_pc(gang, gang->paused_at)];
    return (struct emu_moment){
        {gang->block->number, gang->first_warp}, gang->active[0], {detail->function, detail->instruction}};
}

uint64_t emu_machine_time(const struct emu_machine *machine) {
    return machine->at.time;
}

bool emu_machine_is_in_past(const struct emu_machine *machine) {
    return machine->history.present != NULL;
}

const struct emu_fault *emu_machine_fault(const struct emu_machine *machine) {
    return machine->at.faulted ? &machine->launch->fault : NULL;
}

void emu_machine_share_memory(struct emu_machine *machine) {
    if (machine->shares_memory) return;
    emu_history_return(machine);
    emu_history_forget(machine);
    machine->shares_memory = true;
}
