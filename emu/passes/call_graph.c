// Tarjan's algorithm over the calls, which finds each cycle after all that it calls.
#include "emu/passes/passes.h"

struct visit {
    uint32_t order, reaches; // when it was first seen, from 1, and the earliest open routine that it reaches
    uint32_t node, callee;   // the next call to follow
    struct emu_routine *caller; // NULL for the kernel
};

struct search {
    struct emu_compiler *compiler;
    struct visit *visits; // by function index
    PTX_LIST(struct emu_routine *) open;
    uint32_t seen, sorted;
};

static struct visit *visit_of(const struct search *search, const struct emu_routine *routine) {
    return &search->visits[routine->function->index];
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
    struct emu_routine **routines = compiler->routines.items;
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
    uint32_t first = search->sorted;
    for (struct emu_routine *routine = NULL; routine != head;) {
        routine = search->open.items[--search->open.count];
        routine->cycle = visit_of(search, head)->order;
        search->compiler->routines.items[search->sorted++] = routine;
    }
    size_stack(search->compiler, first, search->sorted);
}

void emu_sort_routines(struct emu_compiler *compiler) {
    struct emu_program *program = compiler->program;
    struct search search = {.compiler = compiler,
                            .visits =
                                PTX_NEW(&compiler->arena, struct visit, program->module->functions.count)};
    struct emu_routine *kernel = compiler->routine_of[program->kernel->index];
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
    compiler->routines.count = search.sorted;
    program->stack_bytes = kernel->stack_bytes;
}
