// A program that launches a kernel and then does what its argument says, for the tests of the commands.
#include "tests/e2e/expect.h"

#include <cfenv>
#include <csignal>
#include <dirent.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" __global__ void squares(int *out) {
    if (threadIdx.x < 3) asm volatile("nanosleep.u32 1;");
    out[GID] = GID * GID;
}

__global__ void divide(float *values) {
    values[0] = __fdiv_ru(values[0], values[1]) + values[2] / values[3];
}

__global__ void race(int *next, int *order, long long *clocks) {
    for (int i = 0; i < GID % 50 * 20; i++)
        atomicAdd(next + 1, 1);
    order[atomicAdd(next, 1)] = GID;
    clocks[GID] = clock64();
}

__global__ void forever(volatile int *zero) {
    while (!*zero) {
    }
}

extern "C" int *launch_squares() {
    int *out = zeros<int>(80);
    squares<<<2, 40>>>(out);
    SYNC();
    EXPECT_EACH(out, 80, i * i);
    return out;
}

static int count_threads() {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    while (dirent *task = readdir(tasks))
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static void keep_floating_point_state() {
    float *values = upload(std::vector<float>{1, 3, 1, 3});
    fesetround(FE_DOWNWARD);
    feclearexcept(FE_ALL_EXCEPT);
    divide<<<1, 1>>>(values);
    SYNC();
    EXPECT_EQ(fegetround(), FE_DOWNWARD);
    EXPECT_EQ(fetestexcept(FE_ALL_EXCEPT), 0);
    EXPECT(download(values, 1)[0] == 0x1.555556p-1f);
}

static void print_history() {
    int *order = zeros<int>(1000);
    long long *clocks = zeros<long long>(1000);
    race<<<10, 100>>>(zeros<int>(2), order, clocks);
    printf("%p\n", order);
    for (int thread : download(order, 1000))
        printf("%d ", thread);
    for (long long clock : download(clocks, 1000))
        printf("%lld ", clock);
}

static void print_device() {
    cudaDeviceProp device;
    CUDA(cudaGetDeviceProperties(&device, 0));
    printf("sm_%d%d with %d threads an SM\n", device.major, device.minor, device.maxThreadsPerMultiProcessor);
}

int main(int argc, char **argv) {
    auto asked = [&](const char *action) { return argc > 1 && !strcmp(argv[1], action); };
    if (asked("threads")) EXPECT_EQ(count_threads(), 1);
    if (asked("handler")) signal(SIGSEGV, [](int) { _exit(42); });
    if (asked("fork") && fork()) return wait(nullptr) < 0;
    int *volatile out = launch_squares();

    if (asked("exit")) return atoi(argv[2]);
    if (asked("raise")) kill(getpid(), atoi(argv[2])), pause();
    if (asked("handler") || asked("crash")) *(volatile int *)8 = 1;
    if (asked("touch")) EXPECT_EQ(out[9], 81);
    if (asked("abandon")) forever<<<4, 64>>>(out);
    if (asked("rounding")) keep_floating_point_state();
    if (asked("history")) print_history();
    if (asked("device")) print_device();
    if (asked("echo")) {
        for (int i = 2; i < argc; i++)
            printf("[%s]", argv[i]);
        for (int c; (c = getchar()) != EOF;)
            putchar(c);
    }
    return ok();
}
