#include "tests/runtime/fixture.h"
#include "tests/support/threads.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LEGACY = GPGPU_LEGACY_STREAM };

START_TEST(threads_start_only_for_work_that_needs_them) {
    int before = count_threads();
    restart((struct gpgpu_options){.threads = 16});
    uint64_t kernel = basic_kernel("store"), word = allocate(GPGPU_MEMORY_DEVICE, 4);
    read_word(word);
    OK(gpgpu_event_record(gpu, new_event(), new_stream(false)));
    OK(gpgpu_context_synchronize(gpu));
    ck_assert_int_eq(count_threads(), before);
    OK(start(kernel, LEGACY, word, 1));
    OK(gpgpu_context_synchronize(gpu));
    ck_assert_int_le(count_threads(), before + 2); // a sanitizer may start one of its own beside the worker
}
END_TEST

START_TEST(workers_leave_signals_to_the_program) {
    settle();
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1); // would end the process if a worker took it
    settle();
    ck_assert_int_eq(sigtimedwait(&set, NULL, &(struct timespec){0}), SIGUSR1);
}
END_TEST

START_TEST(two_contexts_share_nothing) {
    struct gpgpu_context *other;
    uint64_t foreign, own = allocate(GPGPU_MEMORY_DEVICE, 4);
    OK(gpgpu_context_create(&(struct gpgpu_options){.device = 90}, &other));
    OK(gpgpu_memory_allocate(other, 0, GPGPU_MEMORY_DEVICE, 4, 0, &foreign));
    ck_assert_uint_ne(own, foreign);
    OK(start(basic_kernel("store"), LEGACY, foreign, 1));
    EXPECT(gpgpu_context_synchronize(gpu), GPGPU_ILLEGAL_ADDRESS);
    OK(gpgpu_context_synchronize(other));
    ck_assert(gpgpu_context_device(gpu)->target == 80 && gpgpu_context_device(other)->target == 90);
    gpgpu_context_destroy(other);
}
END_TEST

START_TEST(a_shutdown_abandons_endless_work) {
    _Atomic uint32_t *words = hold(LEGACY);
    OK(start(basic_kernel("store"), LEGACY, (uint64_t)(words + 1), 1));
    settle();
    gpgpu_context_shut_down(gpu);
    ck_assert_uint_eq(words[1], 0);
    EXPECT(gpgpu_context_synchronize(gpu), GPGPU_SHUT_DOWN);
    EXPECT(gpgpu_memory_free(gpu, (uint64_t)words, GPGPU_MEMORY_PINNED), GPGPU_SHUT_DOWN);
    EXPECT(gpgpu_context_reset(gpu), GPGPU_SHUT_DOWN);
    ck_assert_str_eq(messages(), "");
}
END_TEST

START_TEST(the_child_of_a_fork_can_exit) {
    hold(LEGACY);
    pid_t child = fork();
    if (child == 0) {
        gpgpu_context_shut_down(gpu);
        _exit(7);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}
END_TEST

START_TEST(limits_are_checked_and_reset) {
    OK(gpgpu_context_set_limit(gpu, GPGPU_LIMIT_STACK_SIZE, 5000));
    ck_assert_uint_eq(gpgpu_context_limit(gpu, GPGPU_LIMIT_STACK_SIZE), 5008);
    EXPECT(gpgpu_context_set_limit(gpu, GPGPU_LIMIT_STACK_SIZE, UINT64_MAX), GPGPU_INVALID_VALUE);
    EXPECT(gpgpu_context_set_limit(gpu, GPGPU_LIMIT_HEAP_SIZE, UINT64_MAX), GPGPU_OUT_OF_MEMORY);
    OK(gpgpu_context_reset(gpu));
    ck_assert_uint_eq(gpgpu_context_limit(gpu, GPGPU_LIMIT_STACK_SIZE), 1024);
}
END_TEST

enum { HOST_THREADS = 6, ROUNDS = 100 };

static void *use_everything(void *kernel) {
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t stream = round % 3 ? new_stream(round % 2) : GPGPU_THREAD_STREAM, event = new_event();
        uint64_t word = allocate(GPGPU_MEMORY_DEVICE, 4);
        OK(copy_bytes(word, (uint64_t)&round, 4, stream, true));
        OK(start(*(uint64_t *)kernel, stream, word, 0));
        OK(gpgpu_event_record(gpu, event, stream));
        OK(gpgpu_stream_wait_event(gpu, LEGACY, event));
        if (round % 3) OK(gpgpu_stream_destroy(gpu, stream));
        OK(gpgpu_event_destroy(gpu, event));
        ck_assert_uint_eq(read_word(word), round + 1);
        OK(gpgpu_memory_free(gpu, word, GPGPU_MEMORY_DEVICE));
        if (round % 10 == 0) OK(gpgpu_module_unload(gpu, load(PTX_HEADER ".global .u32 x = 1;")));
    }
    return NULL;
}

START_TEST(many_host_threads_work_at_once) {
    restart((struct gpgpu_options){.threads = 3});
    uint64_t kernel = basic_kernel("count");
    pthread_t threads[HOST_THREADS];
    for (int i = 0; i < HOST_THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, use_everything, &kernel), 0);
    for (int i = 0; i < HOST_THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_str_eq(messages(), "");
}
END_TEST

// Follows order events as a race checker would: each stream has the set of launches that it comes after.
struct watcher {
    uint32_t past[64], host_past, before_launch[8];
    uint64_t allocated, copied;
};

static uint32_t *past_of(struct watcher *watcher, uint64_t stream) {
    return stream == EMU_HOST_STREAM ? &watcher->host_past : &watcher->past[stream % 64];
}

static void watch_order(void *data, const struct emu_order_event *event) {
    *past_of(data, event->later) |= *past_of(data, event->earlier);
}

static void watch_begin(void *data, const struct emu_launch_event *event) {
    ((struct watcher *)data)->before_launch[event->launch] = *past_of(data, event->stream);
}

static void watch_end(void *data, const struct emu_launch_event *event) {
    *past_of(data, event->stream) |= 1U << event->launch;
}

static void watch_allocation(void *data, const struct emu_allocation_event *event) {
    ((struct watcher *)data)->allocated += event->freed ? -event->size : event->size;
}

static void watch_copy(void *data, const struct emu_copy_event *event) {
    ((struct watcher *)data)->copied += event->size;
}

START_TEST(an_observer_learns_what_follows_what) {
    static struct watcher watcher;
    struct emu_observer observer = {.data = &watcher,
                                    .launch_begin = watch_begin,
                                    .launch_end = watch_end,
                                    .allocation = watch_allocation,
                                    .copy = watch_copy,
                                    .order = watch_order};
    OK(gpgpu_context_observe(gpu, &observer));
    uint64_t a = new_stream(false), b = new_stream(true), event = new_event();
    uint64_t kernel = basic_kernel("count"), word = allocate(GPGPU_MEMORY_DEVICE, 12);
    OK(start(kernel, a, word, 0));
    OK(gpgpu_event_record(gpu, event, a));
    OK(start(kernel, b, word, 0));
    OK(start(kernel, LEGACY, word, 0));
    OK(gpgpu_stream_wait_event(gpu, b, event));
    OK(start(kernel, b, word, 0));
    read_word(word);
    OK(start(kernel, new_stream(true), word, 0));
    OK(gpgpu_context_synchronize(gpu));

    uint32_t expected[8] = {[3] = 1 << 1, [4] = 1 << 1 | 1 << 2, [5] = 1 << 1 | 1 << 3};
    ck_assert_mem_eq(watcher.before_launch, expected, sizeof expected);
    ck_assert_uint_eq(watcher.host_past, 0x3e);
    ck_assert(watcher.allocated == 12 && watcher.copied == 4);
    EXPECT(gpgpu_context_observe(gpu, &observer), GPGPU_NOT_PERMITTED);
}
END_TEST

START_TEST(the_trace_goes_to_its_file) {
    char folder[] = "/tmp/heddle-test-XXXXXX", path[64], text[4096] = "";
    struct gpgpu_options options = {0};
    snprintf(options.trace_file, sizeof options.trace_file, "%s/trace.%%p", mkdtemp(folder));
    snprintf(path, sizeof path, "%s/trace.%d", folder, getpid());
    restart(options);
    OK(start(basic_kernel("count"), LEGACY, allocate(GPGPU_MEMORY_DEVICE, 4), 0));
    OK(gpgpu_context_synchronize(gpu));
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_gt(fread(text, 1, sizeof text - 1, file), 0);
    fclose(file);
    unlink(path);
    rmdir(folder);
    ck_assert_uint_eq(occurrences(text, "red.global.add.u32"), 1);
    ck_assert_str_eq(messages(), "");

    struct gpgpu_context *other;
    EXPECT(gpgpu_context_create(&options, &other), GPGPU_INVALID_OPTION);
    EXPECT_SAID("cannot write the trace");
}
END_TEST

void unit_tests(TCase *tests) {
    use_fixture(tests);
    tcase_add_test(tests, threads_start_only_for_work_that_needs_them);
    tcase_add_test(tests, workers_leave_signals_to_the_program);
    tcase_add_test(tests, two_contexts_share_nothing);
    tcase_add_test(tests, a_shutdown_abandons_endless_work);
    tcase_add_test(tests, the_child_of_a_fork_can_exit);
    tcase_add_test(tests, limits_are_checked_and_reset);
    tcase_add_test(tests, many_host_threads_work_at_once);
    tcase_add_test(tests, an_observer_learns_what_follows_what);
    tcase_add_test(tests, the_trace_goes_to_its_file);
}
