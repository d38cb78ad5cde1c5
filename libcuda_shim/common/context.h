// CUDA's contexts, and each thread's stack of them.
//
// Each is a view of one device of the gpgpu_context, so they share the limits and the sticky error, and those
// on one device share its memory and its peers. Each owns the resources made under it. A context's handle is
// its address. It is never freed, and is used again only after many others have ended, so a stale handle is
// known.
#pragma once

#include "libcuda_shim/common/call.h"

#include <pthread.h>

// Kept and read back, but without effect on an emulator.
struct shim_hints {
    unsigned cache_config;
    size_t sync_depth, l2_fetch_size, persisting_l2_size;
};

struct shim_context {
    unsigned device;
    bool is_primary;
    _Atomic bool live;
    _Atomic unsigned flags;
    _Atomic unsigned attachments; // by cuCtxAttach
    uint64_t id;                  // new each time that it comes to life
    uint64_t ending_number;       // counts from 1 among those destroyed; 0 for the rest
    _Atomic unsigned frames;      // of threads' stacks that hold it, unless it is primary
    struct shim_hints hints;
    struct shim_context *next;
};

struct shim_primary {
    struct shim_context context;
    unsigned users;
    bool is_used_by_cudart; // which counts as one of the users
};

struct shim_contexts {
    struct shim_primary primaries[GPGPU_MOST_DEVICES];
    struct shim_context *first; // of all of them
    uint64_t last_id, last_ending_number;
    pthread_mutex_t ending; // held while a context ends, and taken before the process's lock
    uint32_t closed;        // the devices that this may reset, on which no context comes to life meanwhile
};

// Gives each visible device its primary context, which is not yet live.
void shim_contexts_open(struct shim_contexts *contexts);

static inline uint64_t shim_context_handle(const struct shim_context *context) {
    return (uintptr_t)context;
}

// The live context with this handle; 0 stands for the current one.
enum abi_error shim_context_find(uint64_t handle, struct shim_context **context);

// Makes a context and pushes it.
enum abi_error shim_context_create(uint64_t *handle, unsigned flags, int device);
enum abi_error shim_context_destroy(const struct shim_call *call, uint64_t handle);
enum abi_error shim_context_set_flags(struct shim_context *context, unsigned flags);

// The top of the thread's stack, live or not; NULL when the stack is empty.
struct shim_context *shim_context_current(void);
enum abi_error shim_context_push(uint64_t handle);
// `handle` may be NULL.
enum abi_error shim_context_pop(uint64_t *handle);
// Replaces the top of the stack; 0 pops it.
enum abi_error shim_context_set_current(uint64_t handle);

struct shim_context *shim_primary(unsigned device);
enum abi_error shim_primary_retain(uint64_t *handle, int device);
enum abi_error shim_primary_release(const struct shim_call *call, int device);
enum abi_error shim_primary_reset(const struct shim_call *call, int device);
enum abi_error shim_primary_set_flags(int device, unsigned flags);
// Brings the primary context to life on the runtime API's behalf, and returns its handle.
uint64_t shim_primary_use_for_cudart(unsigned device);

// The runtime API uses whatever context is current, and by default the primary one, revived if need be, of
// the thread's preferred device.
void shim_context_bind_for_cudart(void);
void shim_context_prefer_device(unsigned device);
// The one that it would use.
struct shim_context *shim_context_for_cudart(void);

#define SHIM_FLAGS_NOTE "the flags for scheduling are hints, and those for core dumps have no effect"
