// The scheduler's own beginning and end, and its failure.
#include "runtime/scheduler/parts.h"

#include <stdlib.h>

bool gpgpu_scheduler_fail(struct gpgpu_scheduler *scheduler, enum gpgpu_status status) {
    enum gpgpu_status none = GPGPU_OK;
    return atomic_compare_exchange_strong(&scheduler->failure, &none, status);
}

enum gpgpu_status gpgpu_scheduler_failure(struct gpgpu_scheduler *scheduler) {
    return scheduler->failure;
}

enum gpgpu_status gpgpu_scheduler_error(struct gpgpu_scheduler *scheduler) {
    return scheduler->error;
}

void gpgpu_scheduler_reset(struct gpgpu_scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    gpgpu_scheduler_close_streams(scheduler);
    if (!is_shut_down(scheduler)) {
        scheduler->failure = GPGPU_OK;
        scheduler->error = GPGPU_OK;
    }
    pthread_mutex_unlock(&scheduler->lock);
}

static void delete_keys(struct gpgpu_scheduler *scheduler) {
    for (unsigned device = 0; device < scheduler->device_count; device++)
        pthread_key_delete(scheduler->devices[device].thread_queue);
}

struct gpgpu_scheduler *gpgpu_scheduler_create(unsigned devices, unsigned workers,
                                               struct gpgpu_observers *observers,
                                               struct gpgpu_serial *serial) {
    struct gpgpu_scheduler *scheduler = malloc(sizeof *scheduler);
    if (!scheduler) return NULL;
    *scheduler = (struct gpgpu_scheduler){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = {.condition = PTHREAD_COND_INITIALIZER},
        .workers = gpgpu_pool_create(workers, "heddle worker"),
        .callbacks = gpgpu_pool_create(1, "heddle callback"),
        .observers = observers,
        .serial = serial,
        .streams = {.kind = GPGPU_STREAM_HANDLE},
        .next_id = 1,
    };
    while (scheduler->device_count < devices && gpgpu_scheduler_add_device(scheduler))
        continue;
    if (scheduler->workers && scheduler->callbacks && scheduler->device_count == devices) return scheduler;
    delete_keys(scheduler);
    gpgpu_pool_destroy(scheduler->workers);
    gpgpu_pool_destroy(scheduler->callbacks);
    free(scheduler);
    return NULL;
}

bool gpgpu_scheduler_is_orphaned(struct gpgpu_scheduler *scheduler) {
    return gpgpu_pool_is_orphaned(scheduler->workers) || gpgpu_pool_is_orphaned(scheduler->callbacks);
}

// A callback may be blocked in the program's code, so its thread is not waited for.
void gpgpu_scheduler_shut_down(struct gpgpu_scheduler *scheduler) {
    if (gpgpu_scheduler_is_orphaned(scheduler)) return;
    pthread_mutex_lock(&scheduler->lock);
    scheduler->failure = GPGPU_SHUT_DOWN;
    scheduler->error = GPGPU_SHUT_DOWN;
    pthread_mutex_unlock(&scheduler->lock);
    gpgpu_bell_ring_all(&scheduler->changed);
    if (scheduler->serial) gpgpu_serial_shut_down(scheduler->serial);
    gpgpu_pool_join(scheduler->workers);
}

void gpgpu_scheduler_destroy(struct gpgpu_scheduler *scheduler) {
    if (!scheduler) return;
    gpgpu_scheduler_shut_down(scheduler);
    gpgpu_pool_join(scheduler->callbacks);
    // The jobs only clean up now.
    while (gpgpu_pool_drain(scheduler->workers) || gpgpu_pool_drain(scheduler->callbacks))
        continue;
    delete_keys(scheduler);
    for (uint64_t stream = 0; (stream = gpgpu_handles_next(&scheduler->streams, stream));)
        free(gpgpu_handles_find(&scheduler->streams, stream));
    gpgpu_handles_free(&scheduler->streams);
    gpgpu_pool_destroy(scheduler->workers);
    gpgpu_pool_destroy(scheduler->callbacks);
    free(scheduler);
}
