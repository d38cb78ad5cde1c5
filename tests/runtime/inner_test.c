// Inner streams: running work submits work of its own, and ends after it.
#include "runtime/parts.h"
#include "runtime/scheduler.h"
#include "tests/runtime/fixture.h"

// Launches `kernel` once in each round, and waits for it before the next.
struct repeater {
    struct gpgpu_work work;
    uint64_t kernel, first, second;
    unsigned rounds;
};

static struct gpgpu_job *run_round(struct gpgpu_job *job) {
    struct repeater *repeater = (struct repeater *)job;
    if (repeater->rounds-- == 0) return gpgpu_work_finish(&repeater->work);
    uint64_t inner;
    OK(gpgpu_scheduler_open_inner_stream(&repeater->work, 0, 0, &inner));
    OK(start(repeater->kernel, inner, repeater->first, repeater->second));
    OK(gpgpu_scheduler_close_stream(gpu->scheduler, inner));
    return gpgpu_work_await_inner(&repeater->work);
}

static void repeat(uint64_t stream, unsigned rounds, const char *kernel, _Atomic uint32_t *words) {
    struct repeater *repeater = gpgpu_work_create(sizeof *repeater, GPGPU_WORK_TASK, run_round);
    repeater->kernel = basic_kernel(kernel);
    repeater->first = (uint64_t)words;
    repeater->second = (uint64_t)(words + 1);
    repeater->rounds = rounds;
    OK(gpgpu_scheduler_submit(gpu->scheduler, stream, &repeater->work));
}

START_TEST(the_parent_holds_its_stream_until_its_inner_work_ends) {
    _Atomic uint32_t *words = pinned_words(2);
    uint64_t stream = new_stream(false);
    repeat(stream, 1, "wait", words);
    settle();
    EXPECT(gpgpu_stream_query(gpu, stream), GPGPU_NOT_READY);
    words[0] = 8;
    OK(gpgpu_stream_synchronize(gpu, stream));
    ck_assert_uint_eq(words[1], 8);
}
END_TEST

START_TEST(a_free_waits_for_work_that_is_not_yet_submitted) {
    restart((struct gpgpu_options){.threads = 3});
    _Atomic uint32_t *words = pinned_words(2);
    uint64_t block = allocate(GPGPU_MEMORY_DEVICE, 4);
    repeat(new_stream(true), 200, "count", words);
    OK(gpgpu_memory_free(gpu, block, GPGPU_MEMORY_DEVICE));
    ck_assert_uint_eq(words[0], 200);
}
END_TEST

START_TEST(a_serial_host_waits_for_all_of_it) {
    restart((struct gpgpu_options){.serial = true});
    _Atomic uint32_t *words = pinned_words(2);
    repeat(new_stream(true), 200, "count", words);
    gpgpu_scheduler_settle(gpu->scheduler);
    ck_assert_uint_eq(words[0], 200);
}
END_TEST

void unit_tests(TCase *tests) {
    use_fixture(tests);
    tcase_add_test(tests, the_parent_holds_its_stream_until_its_inner_work_ends);
    tcase_add_test(tests, a_free_waits_for_work_that_is_not_yet_submitted);
    tcase_add_test(tests, a_serial_host_waits_for_all_of_it);
}
