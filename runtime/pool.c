#include "runtime/pool.h"

#include "runtime/bell.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct gpgpu_pool {
    pthread_mutex_t lock;
    struct gpgpu_bell wake;
    struct gpgpu_job *first, *last;
    unsigned queued;
    unsigned idle; // threads that will look at the queue before they run anything, those just starting too
    bool stopping;
    _Atomic pid_t process; // that the threads are in, or 0
    const char *thread_name;
    unsigned thread_count, most_threads;
    pthread_t threads[];
};

struct gpgpu_pool *gpgpu_pool_create(unsigned most_threads, const char *thread_name) {
    struct gpgpu_pool *pool = malloc(sizeof *pool + most_threads * sizeof(pthread_t));
    if (!pool) return NULL;
    *pool = (struct gpgpu_pool){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = {.condition = PTHREAD_COND_INITIALIZER},
        .thread_name = thread_name,
        .most_threads = most_threads,
    };
    return pool;
}

void gpgpu_pool_destroy(struct gpgpu_pool *pool) {
    free(pool);
}

static void push(struct gpgpu_pool *pool, struct gpgpu_job *job) {
    job->next = NULL;
    *(pool->first ? &pool->last->next : &pool->first) = job;
    pool->last = job;
    pool->queued++;
}

// Drops the lock meanwhile.
static void run_first(struct gpgpu_pool *pool) {
    struct gpgpu_job *job = pool->first;
    pool->first = job->next;
    pool->queued--;
    pthread_mutex_unlock(&pool->lock);
    job = job->run(job);
    pthread_mutex_lock(&pool->lock);
    if (job) push(pool, job);
}

static void *serve(void *argument) {
    struct gpgpu_pool *pool = argument;
    pthread_setname_np(pthread_self(), pool->thread_name);
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        if (!pool->first) {
            gpgpu_bell_wait(&pool->wake, &pool->lock);
            continue;
        }
        pool->idle--;
        run_first(pool);
        pool->idle++;
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

// The program's signals are meant for its own threads, so ours take only those that they cause.
static void start_thread(struct gpgpu_pool *pool) {
    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPIPE};
    if (pool->stopping || pool->thread_count == pool->most_threads) return;
    sigset_t blocked, saved;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof synchronous / sizeof *synchronous; i++)
        sigdelset(&blocked, synchronous[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &saved);
    if (pthread_create(&pool->threads[pool->thread_count], NULL, serve, pool) == 0) {
        pool->process = getpid();
        pool->thread_count++;
        pool->idle++;
    }
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

bool gpgpu_pool_prepare(struct gpgpu_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    if (!pool->thread_count) start_thread(pool);
    bool ready = pool->thread_count > 0;
    pthread_mutex_unlock(&pool->lock);
    return ready;
}

void gpgpu_pool_submit(struct gpgpu_pool *pool, struct gpgpu_job *job) {
    pthread_mutex_lock(&pool->lock);
    push(pool, job);
    if (pool->queued > pool->idle) start_thread(pool);
    pthread_mutex_unlock(&pool->lock);
    gpgpu_bell_ring_one(&pool->wake);
}

bool gpgpu_pool_owns_this_thread(struct gpgpu_pool *pool) {
    bool owns = false;
    pthread_mutex_lock(&pool->lock);
    for (unsigned i = 0; i < pool->thread_count; i++)
        owns = owns || pthread_equal(pool->threads[i], pthread_self());
    pthread_mutex_unlock(&pool->lock);
    return owns;
}

bool gpgpu_pool_is_orphaned(struct gpgpu_pool *pool) {
    return pool->process && pool->process != getpid();
}

void gpgpu_pool_join(struct gpgpu_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    unsigned count = pool->stopping ? 0 : pool->thread_count;
    pool->stopping = true;
    pthread_mutex_unlock(&pool->lock);
    gpgpu_bell_ring_all(&pool->wake);
    // A job may itself end the process.
    for (unsigned i = 0; i < count; i++)
        if (!pthread_equal(pool->threads[i], pthread_self())) pthread_join(pool->threads[i], NULL);
}

bool gpgpu_pool_drain(struct gpgpu_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    bool any = pool->first;
    while (pool->first)
        run_first(pool);
    pthread_mutex_unlock(&pool->lock);
    return any;
}
