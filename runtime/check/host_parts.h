// What the files that implement host.h and host_sites.h share.
#pragma once

#include "runtime/check/host.h"
#include "runtime/spans.h"

#include <pthread.h>
#include <sys/queue.h>

struct check_record {
    struct gpgpu_span span;
    struct check_allocation allocation;
    enum check_owner owner;
    bool may_leak;
    TAILQ_ENTRY(check_record) link; // once it is freed
};

struct check_name {
    struct check_name *next;
    char *text;
};

struct check_host {
    struct check_host_config config;
    struct check_sites *sites;

    pthread_mutex_t lock; // over the rest
    // A freed record stays until its addresses are used again, or it is the oldest of too many.
    struct gpgpu_spans allocations, heap_blocks;
    TAILQ_HEAD(, check_record) freed;
    size_t freed_count;
    struct check_name *names; // they outlive their records, since a report may be using one
};

// Needs the lock.
struct check_record *check_record_after(const struct gpgpu_spans *records, uint64_t address);

// NULL when the host has no memory.
struct check_sites *check_sites_create(void);
void check_sites_destroy(struct check_sites *sites);
