#include "runtime/check/host.h"
#include "runtime/libc/heap.h"
#include "runtime/memory/allocator.h"
#include "tests/support/unit.h"

static struct gpgpu_observers observers;
static struct gpgpu_allocator *allocator;
static struct check_host *host;
static struct emu_allocation_event last_event;
static struct emu_finding last_finding;
static unsigned finding_count;

static void keep_event(void *data, const struct emu_allocation_event *event) {
    (void)data;
    last_event = *event;
}

static void keep_finding(void *data, const struct emu_finding *finding) {
    (void)data;
    last_finding = *finding;
    finding_count++;
}

static void start(unsigned checks, bool host_access) {
    ck_assert(gpgpu_observers_open(&observers, &(struct gpgpu_options){0}));
    observers.items[observers.count++] = (struct emu_observer){.allocation = keep_event};
    host = check_host_create();
    struct check_host_config config = {
        .checks = checks, .finds_leaks = true, .sink = {.report = keep_finding}};
    check_host_attach(host, &config, &observers);
    struct gpgpu_options sizes = {
        .host_access = host_access, .device_count = 1, .memory_size = gpgpu_device_memory_size()};
    allocator = gpgpu_allocator_create(&sizes, &observers);
    finding_count = 0;
}

static void stop(void) {
    gpgpu_allocator_destroy(allocator);
    check_host_destroy(host);
}

static uint64_t allocate_as(struct gpgpu_request request) {
    uint64_t address;
    ck_assert_int_eq(gpgpu_allocator_allocate(allocator, request, &address), GPGPU_OK);
    return address;
}

static uint64_t allocate(uint64_t size) {
    return allocate_as((struct gpgpu_request){.kind = GPGPU_MEMORY_DEVICE, .size = size});
}

static void release(uint64_t address) {
    ck_assert(gpgpu_allocator_free(allocator, address, GPGPU_MEMORY_DEVICE));
}

static const struct kind_case {
    enum gpgpu_memory_kind memory;
    enum gpgpu_use use;
    bool host_access;
    enum emu_allocation_kind expected;
} kind_cases[] = {
    {GPGPU_MEMORY_DEVICE, GPGPU_FOR_PROGRAM, false, EMU_DEVICE_MEMORY},
    {GPGPU_MEMORY_DEVICE, GPGPU_FOR_PROGRAM, true, EMU_HOST_MEMORY},
    {GPGPU_MEMORY_PINNED, GPGPU_FOR_PROGRAM, false, EMU_HOST_MEMORY},
    {GPGPU_MEMORY_DEVICE, GPGPU_FOR_ARRAY, false, EMU_DEVICE_MEMORY},
    {GPGPU_MEMORY_DEVICE, GPGPU_FOR_VARIABLE, false, EMU_SET_MEMORY},
    {GPGPU_MEMORY_MANAGED, GPGPU_FOR_VARIABLE, false, EMU_HOST_MEMORY},
    {GPGPU_MEMORY_DEVICE, GPGPU_FOR_CONSTANTS, false, EMU_SET_MEMORY},
    {GPGPU_MEMORY_MANAGED, GPGPU_FOR_BUFFER, false, EMU_SET_MEMORY},
    {GPGPU_MEMORY_DEVICE, GPGPU_FOR_HEAP, true, EMU_HEAP},
};

START_TEST(events_give_the_kind_and_the_exact_size) {
    const struct kind_case *row = &kind_cases[_i];
    start(EMU_MEMCHECK, row->host_access);
    uint64_t address = allocate_as((struct gpgpu_request){.kind = row->memory, .size = 13, .use = row->use});
    for (int freed = 0; freed < 2; freed++) {
        if (freed) gpgpu_allocator_release(allocator, address);
        ck_assert(last_event.address == address && last_event.size == 13 && last_event.freed == freed);
        ck_assert_int_eq(last_event.kind, row->expected);
    }
    stop();
}
END_TEST

START_TEST(equal_backtraces_share_a_site) {
    start(EMU_MEMCHECK, false);
    uint64_t sites[3];
    for (volatile int index = 0; index < 3; index++)
        sites[index] = check_host_site(host);
    ck_assert(sites[1] && sites[1] == sites[2]);
    ck_assert_uint_ne(check_host_site(host), sites[1]);
    const struct check_host_frame *frames;
    ck_assert_uint_eq(check_host_frames(host, 0, &frames), 0);
    ck_assert_uint_eq(check_host_frames(host, 1000, &frames), 0);
    stop();
}
END_TEST

START_TEST(a_stray_address_is_related_to_its_allocation) {
    start(EMU_MEMCHECK, false);
    uint64_t first = allocate(1 << 20), second = allocate(100);
    ck_assert_uint_ge(second, first + (2 << 20));
    struct check_allocation found;
    ck_assert(check_host_allocation(host, first + (3 << 19), &found) && found.address == first);
    ck_assert(check_host_allocation(host, second - 4, &found) && found.address == second);
    ck_assert(!check_host_allocation(host, 16, &found));
    release(second);
    ck_assert_uint_gt(allocate(100), second);
    ck_assert(check_host_allocation(host, second + 99, &found) && found.address == second && found.is_freed);
    ck_assert(found.made_at && found.freed_at && found.made_at != found.freed_at);
    stop();
}
END_TEST

START_TEST(the_quarantine_never_costs_an_allocation) {
    start(EMU_MEMCHECK, false);
    uint64_t all = gpgpu_allocator_available(allocator, 0);
    for (int round = 0; round < 12; round++) {
        release(allocate(all));
        release(allocate(1));
    }
    ck_assert_uint_eq(gpgpu_allocator_available(allocator, 0), all);
    stop();
}
END_TEST

START_TEST(a_leak_is_reported_once) {
    start(EMU_MEMCHECK, false);
    allocate(3);
    check_host_excuse_leaks(host);
    uint64_t abandoned = allocate(1), leaked = allocate(2);
    release(allocate(4));
    allocate_as((struct gpgpu_request){GPGPU_MEMORY_DEVICE, 5, .use = GPGPU_FOR_VARIABLE, .purpose = "x"});
    check_host_abandon(host, abandoned);
    ck_assert(finding_count == 1 && last_finding.address == abandoned);
    check_host_report_leaks(host);
    check_host_report_leaks(host);
    ck_assert(finding_count == 2 && last_finding.address == leaked);
    ck_assert_str_eq(last_finding.headline, "leak of 2 bytes of device memory");
    stop();
}
END_TEST

START_TEST(only_memcheck_reports) {
    start(EMU_RACECHECK, false);
    uint64_t address = allocate(8);
    ck_assert(!check_host_bad_free(host, address + 1));
    ck_assert(!check_host_bad_copy(host, &(struct check_bad_copy){address, 9, .room = 8}));
    check_host_report_leaks(host);
    ck_assert_uint_eq(finding_count, 0);
    stop();
}
END_TEST

enum { HEAP_ADDRESS = 0x10000, HEAP_SIZE = 4096, SLOTS = 32 };

START_TEST(heap_blocks_lie_apart_and_are_not_reused_at_once) {
    struct gpgpu_heap heap = {.lock = PTHREAD_MUTEX_INITIALIZER};
    gpgpu_heap_open(&heap, HEAP_ADDRESS, HEAP_SIZE, gpgpu_heap_spare_size(HEAP_SIZE));
    uint64_t first = gpgpu_heap_allocate(&heap, 20, 1), second = gpgpu_heap_allocate(&heap, 20, 256), size;
    ck_assert(second >= first + 128 && second % 256 == 0);
    ck_assert(!gpgpu_heap_free(&heap, HEAP_ADDRESS, NULL));
    ck_assert(gpgpu_heap_free(&heap, first, &size) && size == 20);
    ck_assert_uint_gt(gpgpu_heap_allocate(&heap, 20, 1), second);
    ck_assert(!gpgpu_heap_free(&heap, first, NULL));
    gpgpu_heap_close(&heap);
}
END_TEST

// Also with so few spare addresses that blocks must stay in their usual places.
START_TEST(malloc_fails_exactly_as_in_a_plain_run) {
    struct gpgpu_heap plain = {.lock = PTHREAD_MUTEX_INITIALIZER},
                      checked = {.lock = PTHREAD_MUTEX_INITIALIZER};
    gpgpu_heap_open(&plain, HEAP_ADDRESS, HEAP_SIZE, 0);
    gpgpu_heap_open(&checked, HEAP_ADDRESS, HEAP_SIZE, 1024U << 3 * _i);
    struct {
        uint64_t plain, checked, size;
    } slots[SLOTS] = {0};
    unsigned failures = 0;
    for (uint32_t step = 0, random = 1; step < 20000; step++) {
        random = random * 1664525 + 1013904223;
        unsigned slot = (random >> 24) % SLOTS;
        if (slots[slot].plain)
            ck_assert(gpgpu_heap_free(&plain, slots[slot].plain, NULL) &&
                      gpgpu_heap_free(&checked, slots[slot].checked, NULL));
        uint64_t size = slots[slot].size = 1 + (random >> 8) % 400;
        uint64_t address = slots[slot].checked = gpgpu_heap_allocate(&checked, size, 1);
        slots[slot].plain = gpgpu_heap_allocate(&plain, size, 1);
        bool is_sound = !address == !slots[slot].plain;
        for (unsigned other = 0; address && other < SLOTS; other++)
            is_sound &= other == slot || address + size <= slots[other].checked ||
                        slots[other].checked + slots[other].size <= address;
        if (!is_sound) ck_abort_msg("at step %u", step);
        failures += !address;
    }
    ck_assert_uint_gt(failures, 0);
    gpgpu_heap_close(&plain);
    gpgpu_heap_close(&checked);
}
END_TEST

void unit_tests(TCase *tests) {
    tcase_add_loop_test(tests, events_give_the_kind_and_the_exact_size, 0, (int)PTX_COUNT(kind_cases));
    tcase_add_test(tests, equal_backtraces_share_a_site);
    tcase_add_test(tests, a_stray_address_is_related_to_its_allocation);
    tcase_add_test(tests, the_quarantine_never_costs_an_allocation);
    tcase_add_test(tests, a_leak_is_reported_once);
    tcase_add_test(tests, only_memcheck_reports);
    tcase_add_test(tests, heap_blocks_lie_apart_and_are_not_reused_at_once);
    tcase_add_loop_test(tests, malloc_fails_exactly_as_in_a_plain_run, 0, 3);
}
