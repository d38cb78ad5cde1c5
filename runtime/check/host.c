#include "runtime/arithmetic.h"
#include "runtime/check/host_parts.h"
#include "runtime/demangle.h"
#include "runtime/observers.h"

#include <stdlib.h>

enum {
    MOST_FREED = 1 << 17,
    NEAR = 1 << 20, // an address this far from an allocation, plus twice its size, may have been meant for it
};

struct check_host *check_host_create(void) {
    struct check_host *host = malloc(sizeof *host);
    if (!host) return NULL;
    *host = (struct check_host){.sites = check_sites_create(), .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&host->freed);
    if (host->sites) return host;
    free(host);
    return NULL;
}

void check_host_destroy(struct check_host *host) {
    if (!host) return;
    gpgpu_spans_free(&host->allocations);
    gpgpu_spans_free(&host->heap_blocks);
    for (struct check_name *name; (name = host->names); free(name)) {
        host->names = name->next;
        free(name->text);
    }
    check_sites_destroy(host->sites);
    free(host);
}

void check_host_attach(struct check_host *host, const struct check_host_config *config,
                       struct gpgpu_observers *observers) {
    host->config = *config;
    observers->host = host;
}

static struct check_record *record_before(const struct gpgpu_spans *records, uint64_t address) {
    return (struct check_record *)gpgpu_spans_before(records, address);
}

struct check_record *check_record_after(const struct gpgpu_spans *records, uint64_t address) {
    return (struct check_record *)gpgpu_spans_after(records, address);
}

static struct gpgpu_spans *records_of(struct check_host *host, enum check_owner owner) {
    return owner == CHECK_KERNELS_OWN ? &host->heap_blocks : &host->allocations;
}

static void forget(struct check_host *host, struct check_record *record) {
    gpgpu_spans_remove(records_of(host, record->owner), &record->span);
    if (record->allocation.is_freed) {
        TAILQ_REMOVE(&host->freed, record, link);
        host->freed_count--;
    }
    free(record);
}

static void forget_range(struct check_host *host, struct gpgpu_spans *records, struct gpgpu_span range) {
    for (struct check_record *old; (old = record_before(records, range.address + range.size - 1)) &&
                                   old->span.address + old->span.size > range.address;)
        forget(host, old);
}

// Takes the text, which may be NULL.
static const char *keep_name(struct check_host *host, char *text) {
    struct check_name *name = text ? malloc(sizeof *name) : NULL;
    if (!name) {
        free(text);
        return NULL;
    }
    *name = (struct check_name){host->names, text};
    host->names = name;
    return text;
}

void check_host_add(struct check_host *host, const struct check_allocation *allocation,
                    enum check_owner owner) {
    struct check_record *record = malloc(sizeof *record);
    if (!record) {
        host->config.sink.give_up(host->config.sink.data, EMU_MEMCHECK);
        return;
    }
    *record = (struct check_record){
        .span = {.address = allocation->address, .size = gpgpu_max(allocation->size, 1)},
        .allocation = *allocation,
        .owner = owner,
        .may_leak = owner == CHECK_KERNELS_OWN ? allocation->made_by != NULL : owner != CHECK_RUNTIME_OWNS,
    };
    char *name = allocation->name ? gpgpu_demangle(allocation->name) : NULL;
    pthread_mutex_lock(&host->lock);
    record->allocation.name = keep_name(host, name);
    forget_range(host, &host->heap_blocks, record->span);
    if (owner != CHECK_KERNELS_OWN) forget_range(host, &host->allocations, record->span);
    gpgpu_spans_insert(records_of(host, owner), &record->span);
    pthread_mutex_unlock(&host->lock);
}

static void mark_freed(struct check_host *host, struct gpgpu_spans *records, uint64_t address, uint64_t site,
                       const struct emu_trail *trail) {
    pthread_mutex_lock(&host->lock);
    if (host->freed_count == MOST_FREED) forget(host, TAILQ_FIRST(&host->freed));
    struct check_record *record = (struct check_record *)gpgpu_spans_at(records, address);
    if (record && !record->allocation.is_freed) {
        record->may_leak = false;
        record->allocation.is_freed = true;
        record->allocation.freed_at = site;
        record->allocation.freed_by = trail;
        TAILQ_INSERT_TAIL(&host->freed, record, link);
        host->freed_count++;
    }
    pthread_mutex_unlock(&host->lock);
}

void check_host_remove(struct check_host *host, uint64_t address, uint64_t site) {
    mark_freed(host, &host->allocations, address, site, NULL);
}

void check_host_remove_block(struct check_host *host, uint64_t address, const struct emu_trail *trail) {
    mark_freed(host, &host->heap_blocks, address, 0, trail);
}

static void excuse(const struct gpgpu_spans *records) {
    for (struct check_record *record = check_record_after(records, 0); record;
         record = check_record_after(records, record->span.address))
        record->may_leak = false;
}

void check_host_excuse_leaks(struct check_host *host) {
    pthread_mutex_lock(&host->lock);
    excuse(&host->allocations);
    excuse(&host->heap_blocks);
    pthread_mutex_unlock(&host->lock);
}

// 0 inside the record.
static uint64_t distance(const struct check_record *record, uint64_t address) {
    uint64_t first = record->span.address, last = first + record->span.size - 1;
    return address < first ? first - address : address > last ? address - last : 0;
}

static bool is_near(const struct check_record *record, uint64_t address) {
    return record && distance(record, address) <= NEAR + 2 * record->span.size;
}

// Between two, an overrun is likelier than an underrun.
static const struct check_record *nearest(const struct gpgpu_spans *records, uint64_t address) {
    const struct check_record *before = record_before(records, address),
                              *after = check_record_after(records, address);
    if (!is_near(after, address)) return is_near(before, address) ? before : NULL;
    if (!is_near(before, address)) return after;
    return distance(before, address) <= 4 * distance(after, address) ? before : after;
}

bool check_host_allocation(struct check_host *host, uint64_t address, struct check_allocation *allocation) {
    pthread_mutex_lock(&host->lock);
    const struct check_record *record = nearest(&host->allocations, address),
                              *block = nearest(&host->heap_blocks, address);
    if (block && (!record || distance(block, address) < distance(record, address))) record = block;
    if (record) *allocation = record->allocation;
    pthread_mutex_unlock(&host->lock);
    return record != NULL;
}
