// Tarjan's algorithm over the calls, which finds each cycle after all that it calls.
#include "emu/passes/passes.h"

struct visit {
    uint32_t order, reaches; // when it was first seen, from 1, and the earliest open routine that it reaches
    uint32_t node, callee;   // the next call to follow
    struct emu_routine *caller; // NULL for the kernel
};

struct search {
    struct emu_compiler *compiler;
    struct visit *visits; // by routine number
    PTX_LIST(struct emu_routine *) open;
    uint32_t seen;
};

static struct visit *visit_of(const struct search *search, const struct emu_routine *routine) {
    return &search->visits[routine->number];
}

static struct emu_routine *next_callee(const struct emu_routine *routine, struct visit *visit) {
    for (; visit->node < routine->nodes.count; visit->node++, visit->callee = 0) {
        const struct emu_node *node = routine->nodes.items[visit->node];
        if (visit->callee < node->callees.count) return node->callees.items[visit->callee++];
    }
    return NULL;
}

static void enter(struct search *search, struct emu_routine *routine, struct emu_routine *caller) {
    search->seen++;
    *visit_of(search, routine) =
        (struct visit){.order = search->seen, .reaches = search->seen, .caller = caller};
    PTX_APPEND(&search->compiler->arena, search->open, routine);
}

// Each frame of a cycle is counted once; going round it draws on the stack limit instead.
static void size_stack(struct emu_compiler *compiler, uint32_t first, uint32_t end) {
    uint64_t own = 0, deepest = 0;
    struct emu_routine **routines = compiler->call_order.items;
    for (uint32_t index = first; index < end; index++) {
        own += routines[index]->frame_bytes;
        PTX_EACH (node, routines[index]->nodes)
            PTX_EACH (callee, (*node)->callees) {
                compiler->program->stack_grows |= (*callee)->cycle == routines[index]->cycle;
                if ((*callee)->stack_bytes > deepest) deepest = (*callee)->stack_bytes;
            }
    }
    for (uint32_t index = first; index < end; index++)
        routines[index]->stack_bytes = own + deepest < INT32_MAX ? (uint32_t)(own + deepest) : INT32_MAX;
}

static void close_cycle(struct search *search, const struct emu_routine *head) {
    struct emu_compiler *compiler = search->compiler;
    uint32_t first = compiler->call_order.count;
    for (struct emu_routine *routine = NULL; routine != head;) {
        routine = search->open.items[--search->open.count];
        routine->cycle = visit_of(search, head)->order;
        PTX_APPEND(&compiler->arena, compiler->call_order, routine);
        if (routine->function) PTX_APPEND(&compiler->arena, compiler->routines, routine);
    }
    size_stack(compiler, first, compiler->call_order.count);
}

void emu_sort_routines(struct emu_compiler *compiler) {
    uint32_t count = compiler->routines.count + compiler->dispatchers.count;
    struct search search = {.compiler = compiler, .visits = PTX_NEW(&compiler->arena, struct visit, count)};
    struct emu_routine *kernel = compiler->routines.items[0];
    compiler->routines.count = 0;
    enter(&search, kernel, NULL);
    for (struct emu_routine *routine = kernel; routine;) {
        struct visit *visit = visit_of(&search, routine);
        struct emu_routine *callee = next_callee(routine, visit);
        if (callee && !visit_of(&search, callee)->order) {
            enter(&search, callee, routine);
            routine = callee;
        } else if (callee) {
            if (!callee->cycle && visit_of(&search, callee)->order < visit->reaches)
                visit->reaches = visit_of(&search, callee)->order;
        } else {
            if (visit->reaches == visit->order) close_cycle(&search, routine);
            routine = visit->caller;
            if (routine && visit->reaches < visit_of(&search, routine)->reaches)
                visit_of(&search, routine)->reaches = visit->reaches;
        }
    }
    compiler->program->stack_bytes = kernel->stack_bytes;
}
