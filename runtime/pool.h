// Threads that take turns at jobs, first come first served. A thread starts when a job finds none idle.
//
// Jobs belong to whoever submits them.
#pragma once

#include <stdbool.h>

struct gpgpu_job {
    // Returns a job for the back of the queue, or NULL: itself for another turn, or a successor. Unlike
    // submitting it, that wakes no other thread.
    struct gpgpu_job *(*run)(struct gpgpu_job *job);
    struct gpgpu_job *next;
};

struct gpgpu_pool;

struct gpgpu_pool *gpgpu_pool_create(unsigned most_threads, const char *thread_name);
// After gpgpu_pool_join.
void gpgpu_pool_destroy(struct gpgpu_pool *pool);

// Starts the first thread. Once this has succeeded, every job is sure to run.
bool gpgpu_pool_prepare(struct gpgpu_pool *pool);
void gpgpu_pool_submit(struct gpgpu_pool *pool, struct gpgpu_job *job);

bool gpgpu_pool_owns_this_thread(struct gpgpu_pool *pool);
// True in the child of a fork that came after the first thread started. The child has none of the threads,
// and may have inherited a lock that one of them held, so no other call is safe.
bool gpgpu_pool_is_orphaned(struct gpgpu_pool *pool);

// Ends each thread after its present turn, and waits for them. Jobs that remain or come later stay queued.
void gpgpu_pool_join(struct gpgpu_pool *pool);
// Runs the queued jobs on this thread. False when there were none.
bool gpgpu_pool_drain(struct gpgpu_pool *pool);
