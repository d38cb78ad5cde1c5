// Short uses of both CUDA APIs, each of which checks its results and gives back all that it took.
//
// An actor is a host thread that plays them. The actors of a device share one stage, which the caller owns.
// A wrong result or a failed call ends the process.
#pragma once

#include "tests/running/api.h"

#include <stdatomic.h>
#include <stdbool.h>

// Exit statuses, beside 0 and 1.
enum { RAN_OUT_OF_MEMORY = 42 };

struct stage {
    int device;
    uint64_t library, fill, tally, fetch, parent, scratch; // the kernels of scene_ptx
    uint64_t stream, event, pool;
    uint64_t counter, tally_graph; // the graph adds to the counter, as the kernel does
    atomic_uint tallies;           // how often either has been launched
};

struct actor {
    struct stage *stage;
    uint64_t stream;
    unsigned value;   // differs from scene to scene, so that stale results show
    int spare_device; // that no other actor uses, or 0
};

struct scene {
    const char *name;
    void (*play)(struct actor *actor);
};

// Ends with a row of zeros.
extern const struct scene scenes[];
extern const char scene_ptx[];

void stage_open(struct stage *stage, int device);
void stage_close(struct stage *stage);
struct actor actor_enter(struct stage *stage, unsigned value);
void actor_play(struct actor *actor, const struct scene *scene);
void actor_leave(const struct actor *actor);
// Launches a kernel, and waits for nothing.
void actor_tally(const struct actor *actor);

// From now on a call may run out of memory. It is then made once more, and if that fails too the process
// exits with RAN_OUT_OF_MEMORY.
void calls_expect_scarcity(void);
bool call_needs_repeating(int error, const char *text);
void call_conclude(int error, const char *text);
_Noreturn void give_up(const char *problem);

#define CALL(call) (call_needs_repeating(call, #call) ? call_conclude(call, #call) : (void)0)
#define EXPECT(condition) ((condition) ? (void)0 : give_up(#condition))
