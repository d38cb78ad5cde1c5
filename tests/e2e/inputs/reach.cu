// Uses every hook of the runtime, at awkward times and from awkward places. It is built as a program and as a
// library, whose `exercise` the program calls.
#include "tests/e2e/expect.h"

#include <cuda_runtime.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static __device__ int total;
static __constant__ int step;
#ifdef __NVCC__
static __managed__ int launches;
#endif

static __global__ void count(int *out) {
    out[GID] = int(GID) * step;
    atomicAdd(&total, 1);
#ifdef __NVCC__
    if (GID == 0) atomicAdd(&launches, 1);
#endif
}

static void launch_and_compare() {
    int three = 3, *out = zeros<int>(64);
    CUDA(cudaMemcpyToSymbol(step, &three, sizeof three));
    count<<<2, 32, 0, cudaStreamPerThread>>>(out);
    SYNC();
    EXPECT_EACH(out, 64, 3 * i);
    CUDA(cudaFree(out));
}

// Returns how many threads have run since this file was loaded.
extern "C" int exercise() {
    launch_and_compare();
    // Each copy of the runtime must get the layout of its own version.
    cudaDeviceProp device;
    int processors, version, threads;
    CUDA(cudaGetDeviceProperties(&device, 0));
    CUDA(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    EXPECT_EQ(device.multiProcessorCount, processors);
    CUDA(cudaRuntimeGetVersion(&version));
    EXPECT_EQ(version / 1000, CUDART_VERSION / 1000);
    CUDA(cudaMemcpyFromSymbol(&threads, total, sizeof threads));
#ifdef __NVCC__
    EXPECT_EQ(launches * 64, threads);
#endif
    return threads;
}

// The scanner must not take this for the runtime's function of the same name.
extern "C" __attribute__((noinline)) int own_function() {
    return int(strlen(getenv("cudaMalloc") ? "" : "cudaMalloc"));
}

namespace {

struct Global {
    int *memory = nullptr;
    Global() {
        if (getenv("REACH_GLOBAL")) memory = upload(std::vector<int>{7});
    }
    ~Global() {
        if (!memory) return;
        EXPECT_EACH(memory, 1, 7);
        CUDA(cudaFree(memory));
        puts("destroyed");
    }
} global;

void use_library(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    EXPECT(library);
    auto function = reinterpret_cast<int (*)()>(dlsym(library, "exercise"));
    EXPECT_EQ(function(), 64);
    // This copy's last error is not the library's, which would trip over it.
    EXPECT_EQ(cudaSetDevice(99), cudaErrorInvalidDevice);
    EXPECT_EQ(function(), 128);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
    dlclose(library);
}

// Loading holds the loader's lock while it registers, and the other threads launch meanwhile.
void use_libraries(char **paths) {
    pthread_t threads[8];
    for (pthread_t &thread : threads)
        pthread_create(
            &thread, nullptr,
            [](void *) -> void * {
                for (int i = 0; i < 20; i++)
                    launch_and_compare();
                return nullptr;
            },
            nullptr);
    for (int round = 0; round < 3; round++)
        for (char **path = paths; *path; path++)
            use_library(*path);
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
    EXPECT_EQ(exercise(), 64 * (8 * 20 + 1));
}

template <class Work> void in_child(Work work) {
    fflush(stdout);
    if (fork() == 0) work(), exit(0);
    int status;
    EXPECT(wait(&status) > 0 && status == 0);
}

void fork_around_first_use() {
    in_child([] { EXPECT_EQ(exercise(), 64); });
    EXPECT_EQ(exercise(), 64);
    in_child([] {
        void *memory;
        EXPECT_EQ(cudaMalloc(&memory, 4), cudaErrorInitializationError);
        count<<<1, 1>>>(nullptr);
        EXPECT_EQ(cudaGetLastError(), cudaErrorInitializationError);
    });
    EXPECT_EQ(exercise(), 128);
}

// Other threads go on launching while this one exits.
void exit_among_launches() {
    int *out = zeros<int>(64);
    pthread_t thread;
    for (int i = 0; i < 4; i++)
        pthread_create(
            &thread, nullptr,
            [](void *memory) -> void * {
                for (;;)
                    count<<<2, 32>>>(static_cast<int *>(memory));
            },
            out);
    usleep(5000);
}

} // namespace

int main(int argc, char **argv) {
    auto asked = [&](const char *action) { return argc > 1 && !strcmp(argv[1], action); };
    EXPECT_EQ(own_function(), 10);
    if (asked("open")) use_libraries(argv + 2);
    if (asked("fork")) fork_around_first_use();
    if (asked("leave")) exit_among_launches();
    if (argc == 1) {
        EXPECT_EQ(exercise(), 64);
        atexit([] { EXPECT_EQ(exercise(), 128); });
    }
    return ok();
}
