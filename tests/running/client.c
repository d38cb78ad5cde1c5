// Plays the scenes, and prints "ok" if all went well.
//
//   client crowd THREADS ROUNDS     on many threads at once, with three devices
//   client soak ROUNDS LAUNCHES     on one, with so many more launches in each round; prints its memory
//   client scarce STEP once|lasting in a new process for every STEPth allocation, which scarcity.c fails
//   client device                   prints the device's memory in MiB
//   client workers                  prints how many threads a large launch starts
//   client dot FILE                 writes a graph
//
// SCENES, if it is set, names those to play.
#include "tests/running/scarcity.h"
#include "tests/running/scenes.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_THREADS = 64, HANG_SECONDS = 60, NEVER_FAILED = 43, DOT_NODES = 500 };

static void play_all(struct actor *actor, unsigned first) {
    const char *chosen = getenv("SCENES");
    unsigned count = 1;
    while (scenes[count].name)
        count++;
    for (unsigned index = 0; index < count; index++) {
        const struct scene *scene = &scenes[(first + index) % count];
        if (!chosen || strstr(chosen, scene->name)) actor_play(actor, scene);
    }
}

static int last_device(void) {
    int count;
    CALL(cudaGetDeviceCount(&count));
    return count - 1;
}

// ---- Many threads

struct part {
    pthread_t thread;
    struct stage *stage;
    unsigned number, rounds;
};

static void *play_part(void *argument) {
    const struct part *part = argument;
    struct actor actor = actor_enter(part->stage, part->number << 24);
    if (part->number == 0) actor.spare_device = last_device();
    for (unsigned round = 0; round < part->rounds; round++)
        play_all(&actor, part->number / 4 * round);
    actor_leave(&actor);
    return NULL;
}

static void *open_stage(void *argument) {
    const struct part *part = argument;
    stage_open(part->stage, (int)part->number % (last_device() + 1));
    return NULL;
}

static void in_parallel(struct part *parts, unsigned count, void *(*work)(void *)) {
    for (unsigned index = 0; index < count; index++)
        EXPECT(pthread_create(&parts[index].thread, NULL, work, &parts[index]) == 0);
    for (unsigned index = 0; index < count; index++)
        pthread_join(parts[index].thread, NULL);
}

// Even the first calls of the process come from two threads.
static void crowd(unsigned threads, unsigned rounds) {
    struct stage stages[2];
    struct part parts[MOST_THREADS];
    EXPECT(threads >= 2 && threads <= MOST_THREADS);
    for (unsigned index = 0; index < threads; index++)
        parts[index] = (struct part){.stage = &stages[index % 2], .number = index, .rounds = rounds};
    in_parallel(parts, 2, open_stage);
    EXPECT(last_device() >= 2);
    in_parallel(parts, threads, play_part);
    stage_close(&stages[0]);
    stage_close(&stages[1]);
}

// ---- Long runs

static void print_memory(void) {
    char line[128], *rest = line;
    FILE *file = fopen("/proc/self/statm", "re");
    EXPECT(file && fgets(line, sizeof line, file));
    fclose(file);
    unsigned long page = (unsigned long)getpagesize(), mapped = strtoul(line, &rest, 10) * page;
    struct mallinfo2 heap = mallinfo2();
    printf("mapped %lu resident %lu heap %zu\n", mapped, strtoul(rest, NULL, 10) * page,
           heap.uordblks + heap.hblkhd);
}

// Memory is printed after each tenth.
static void soak(unsigned rounds, unsigned launches, bool prints) {
    struct stage stage;
    stage_open(&stage, 0);
    struct actor actor = actor_enter(&stage, 0);
    actor.spare_device = last_device();
    for (unsigned round = 1; round <= rounds; round++) {
        for (unsigned launch = 0; launch < launches; launch++)
            actor_tally(&actor);
        play_all(&actor, 0);
        CALL(cudaStreamSynchronize(actor.stream));
        if (prints && round * 10 % rounds == 0) print_memory();
    }
    actor_leave(&actor);
    stage_close(&stage);
}

// ---- Failed allocations

static int status_with_failure(const struct scarcity *scarcity, unsigned number, bool lasts) {
    fflush(stdout);
    pid_t child = fork();
    EXPECT(child >= 0);
    if (child == 0) {
        alarm(HANG_SECONDS);
        calls_expect_scarcity();
        scarcity->plan(number, lasts);
        soak(1, 1, false);
        exit(scarcity->has_struck() ? EXIT_SUCCESS : NEVER_FAILED);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static void scarce(unsigned step, bool lasts) {
    const struct scarcity *scarcity = dlsym(RTLD_DEFAULT, "scarcity");
    EXPECT(scarcity && step);
    unsigned recovered = 0, stopped = 0, wrong = 0;
    for (unsigned number = 1;; number += step) {
        int status = status_with_failure(scarcity, number, lasts);
        if (status == NEVER_FAILED) break;
        if (status == EXIT_SUCCESS)
            recovered++;
        else if (status == RAN_OUT_OF_MEMORY)
            stopped++;
        else
            wrong += fprintf(stderr, "wrong: status %d when allocation %u fails\n", status, number) > 0;
        EXPECT(wrong < 100);
    }
    printf("recovered %u stopped %u\n", recovered, stopped);
    EXPECT(wrong == 0);
}

// ---- The rest

static void print_device(void) {
    size_t unused, total;
    CALL(cudaMemGetInfo(&unused, &total));
    printf("%zu MiB\n", total >> 20);
}

static unsigned thread_count(void) {
    struct stat status;
    EXPECT(stat("/proc/self/task", &status) == 0);
    return (unsigned)status.st_nlink - 2;
}

static void print_workers(void) {
    struct stage stage;
    stage_open(&stage, 0);
    CALL(cudaLaunchKernel(stage.tally, (struct abi_dim3){20000, 1, 1}, (struct abi_dim3){1, 1, 1},
                          (void *[]){&stage.counter}, 0, 0));
    CALL(cudaStreamSynchronize(0));
    printf("%u workers\n", thread_count() - 1);
}

static void do_nothing(void *data) {
    (void)data;
}

static void write_graph(const char *path) {
    uint64_t graph, node;
    CALL(cudaGraphCreate(&graph, 0));
    for (unsigned index = 0; index < DOT_NODES; index++)
        CALL(cudaGraphAddHostNode(&node, graph, NULL, 0, &(struct abi_host_node){do_nothing, NULL}));
    CALL(cudaGraphDebugDotPrint(graph, path, 0));
}

static unsigned number(const char *text) {
    return (unsigned)strtoul(text, NULL, 10);
}

int main(int argc, char **argv) {
    const char *command = argc > 1 ? argv[1] : "";
    if (argc == 4 && strcmp(command, "crowd") == 0)
        crowd(number(argv[2]), number(argv[3]));
    else if (argc == 4 && strcmp(command, "soak") == 0)
        soak(number(argv[2]), number(argv[3]), true);
    else if (argc == 4 && strcmp(command, "scarce") == 0)
        scarce(number(argv[2]), strcmp(argv[3], "lasting") == 0);
    else if (argc == 2 && strcmp(command, "device") == 0)
        print_device();
    else if (argc == 2 && strcmp(command, "workers") == 0)
        print_workers();
    else if (argc == 3 && strcmp(command, "dot") == 0)
        write_graph(argv[2]);
    else
        give_up("the usage is at the top of " __FILE__);
    puts("ok");
    return EXIT_SUCCESS;
}
