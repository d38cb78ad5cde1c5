// Libraries, their kernels, the run-time linker, and the oldest way to launch. Given pairs of an input type
// and a file, it links those and prints what their kernel `gather` gives.
//
// nvcc: -lcuda
// case: libraries
// case: settings
// case: program_kernels
// case: functions
// case: staged_launches
// case: links
// case: link_errors
// stderr: 'total' is defined in both first and second
#include "tests/e2e/expect.h"

#include <cuda.h>
#include <malloc.h>
#include <string>
#include <unistd.h>

#define HEADER ".version 7.0\n.target sm_75\n.address_size 64\n"
const char COUNTER[] =
    HEADER ".visible .global .u32 total = 7;\n"
           ".visible .global .attribute(.managed) .u32 shared_total = 9;\n"
           ".visible .func bump() { red.global.add.u32 [total], 100; ret; }\n"
           ".visible .entry add(.param .u8 unused, .param .u32 amount) {\n"
           "  .reg .u32 n; ld.param.u32 n, [amount]; red.global.add.u32 [total], n; ret; }\n"
           ".visible .entry idle() { ret; }\n";
const char CALLER[] = HEADER ".extern .func bump();\n.visible .entry caller() { call bump, (); ret; }\n";
const CUfunction_attribute SHARED = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;

static CUlibrary load_counter() {
    CUlibrary library;
    std::string text = COUNTER;
    CUDA(cuInit(0));
    CUDA(cuLibraryLoadData(&library, text.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    text.assign(text.size(), '?');
    return library;
}

static CUresult launch(void *function, unsigned amount, unsigned shared = 0) {
    void *arguments[] = {&amount, &amount};
    return cuLaunchKernel((CUfunction)function, 1, 1, 1, 1, 1, 1, shared, nullptr, arguments, nullptr);
}

static int total_of(CUmodule module) {
    CUdeviceptr address;
    CUDA(cuModuleGetGlobal(&address, nullptr, module, "total"));
    return download((int *)address, 1)[0];
}

static int total_of(CUlibrary library) {
    void *address;
    CUDA(cudaLibraryGetGlobal(&address, nullptr, library, "total"));
    return download((int *)address, 1)[0];
}

static void libraries() {
    CUlibrary library = load_counter(), owner;
    CUkernel kernel, all[3] = {};
    CUfunction function, same;
    CUmodule module;
    CUdeviceptr address;
    const char *name;
    size_t offset, size;
    unsigned count, amount = 20;
    // These need no context.
    CUDA(cuLibraryGetKernel(&kernel, library, "add"));
    EXPECT_EQ(cuLibraryGetKernel(all, library, "bump"), CUDA_ERROR_NOT_FOUND);
    CUDA(cuLibraryGetKernelCount(&count, library));
    CUDA(cuLibraryEnumerateKernels(all, count, library));
    EXPECT(count == 2 && (all[0] == kernel) != (all[1] == kernel) && !all[2]);
    CUDA(cuKernelGetName(&name, kernel));
    CUDA(cuKernelGetLibrary(&owner, kernel));
    EXPECT(!strcmp(name, "add") && owner == library);
    EXPECT_EQ(cuKernelGetFunction(&function, kernel), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuKernelGetParamInfo(kernel, 1, &offset, &size), CUDA_ERROR_INVALID_CONTEXT);

    CUDA(cudaFree(nullptr));
    CUDA(cuKernelGetParamInfo(kernel, 1, &offset, &size));
    EXPECT(offset == 4 && size == 4);
    CUDA(cuKernelGetFunction(&function, kernel));
    CUDA(cuLibraryGetModule(&module, library));
    CUDA(cuModuleGetFunction(&same, module, "add"));
    EXPECT(same == function);
    EXPECT_EQ(cuModuleUnload(module), CUDA_ERROR_NOT_PERMITTED);
    void *arguments[] = {&amount, &amount};
    CUDA(launch(kernel, 1));
    CUDA(launch(function, 300));
    CUDA(cudaLaunchKernel((void *)kernel, 1, 1, arguments, 0, nullptr));
    EXPECT_EQ(total_of(library), 328);
    EXPECT_EQ(cuLibraryGetManaged(&address, &size, library, "total"), CUDA_ERROR_NOT_FOUND);
    CUDA(cuLibraryGetManaged(&address, &size, library, "shared_total"));
    EXPECT_EQ(*(int *)address, 9);

    // The library and its kernels outlast the context, and each device has variables of its own.
    CUDA(cudaDeviceReset());
    int devices;
    CUDA(cudaGetDeviceCount(&devices));
    for (int device = 0; device < devices; device++) {
        CUDA(cudaSetDevice(device));
        CUDA(launch(kernel, 1));
        EXPECT_EQ(total_of(library), 8);
    }
    CUDA(cudaLibraryUnload(library));
    EXPECT_EQ(cudaLibraryUnload(nullptr), cudaErrorInvalidResourceHandle);
    EXPECT_EQ(cuLibraryLoadFromFile(&library, "/no/such/file", nullptr, nullptr, 0, nullptr, nullptr, 0),
              CUDA_ERROR_FILE_NOT_FOUND);
}

static void settings() {
    CUkernel kernel;
    CUfunction function;
    int value;
    CUDA(cuLibraryGetKernel(&kernel, load_counter(), "add"));
    CUDA(cuKernelSetAttribute(SHARED, 60000, kernel, 0));
    EXPECT_EQ(cuKernelSetAttribute(SHARED, 1 << 20, kernel, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_NUM_REGS, 8, kernel, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuKernelGetAttribute(&value, SHARED, kernel, 99), CUDA_ERROR_INVALID_DEVICE);
    CUDA(cudaFree(nullptr));
    CUDA(launch(kernel, 0, 60000));

    // The function's own setting wins, whichever came last, until a reset.
    CUDA(cuKernelGetFunction(&function, kernel));
    CUDA(cuFuncSetAttribute(function, SHARED, 70000));
    CUDA(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000, 0));
    CUDA(cuFuncGetAttribute(&value, SHARED, function));
    EXPECT_EQ(value, 70000);
    EXPECT_EQ(cuFuncGetAttribute(&value, SHARED, (CUfunction)kernel), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cudaGetFuncBySymbol(&function, kernel), cudaErrorInvalidDeviceFunction);
    CUDA(cuKernelGetAttribute(&value, SHARED, kernel, 0));
    EXPECT_EQ(value, 50000);
    CUDA(cudaDeviceReset());
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDeviceFunction);
    CUDA(cudaFree(nullptr));
    CUDA(cuKernelGetFunction(&function, kernel));
    CUDA(cuFuncGetAttribute(&value, SHARED, function));
    EXPECT_EQ(value, 50000);
}

__device__ int own_total;
extern "C" __global__ void own_add(char, int amount) {
    own_total += amount;
}

static void program_kernels() {
    cudaKernel_t kernel, again;
    cudaFunction_t function, same;
    CUlibrary library;
    const char *name;
    int total;
    CUDA(cudaFree(nullptr));
    CUDA(cudaGetKernel(&kernel, (void *)own_add));
    CUDA(cuKernelGetName(&name, kernel));
    EXPECT(!strcmp(name, "own_add"));
    CUDA(cudaGetFuncBySymbol(&function, (void *)own_add));
    CUDA(cuKernelGetFunction(&same, kernel));
    EXPECT(same == function);
    CUDA(cuKernelGetLibrary(&library, kernel));
    CUDA(cuLibraryGetKernel(&again, library, "own_add"));
    CUDA(launch(kernel, 1));
    CUDA(launch(function, 20));
    CUDA(launch(again, 300));
    CUDA(cudaMemcpyFromSymbol(&total, own_total, sizeof total));
    EXPECT_EQ(total, 321);
}

static CUmodule load_module(const void *image) {
    CUmodule module;
    CUDA(cudaFree(nullptr));
    CUDA(cuModuleLoadData(&module, image));
    return module;
}

static CUfunction function_of(CUmodule module, const char *name) {
    CUfunction function;
    CUDA(cuModuleGetFunction(&function, module, name));
    return function;
}

static void functions() {
    CUmodule module = load_module(COUNTER), owner;
    CUfunction all[3] = {}, add = function_of(module, "add");
    unsigned count, amount = 5;
    CUDA(cuModuleGetFunctionCount(&count, module));
    CUDA(cuModuleEnumerateFunctions(all, count, module));
    EXPECT(count == 2 && (all[0] == add) != (all[1] == add) && !all[2]);
    CUDA(cuFuncLoad(all[1]));
    CUDA(cuFuncGetModule(&owner, all[1]));
    EXPECT(owner == module);
    EXPECT_EQ(cuFuncGetModule(&owner, nullptr), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuModuleGetFunction(all, module, ""), CUDA_ERROR_INVALID_VALUE);

    int blocks;
    CUfunction bounded = function_of(load_module(HEADER ".visible .entry k() .maxntid 64 { ret; }"), "k");
    CUDA(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 128, 0));
    EXPECT(blocks > 0);

    // The event of a launch is complete by the time that the launch is.
    CUlaunchAttribute attribute = {CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT};
    CUevent &event = attribute.value.launchCompletionEvent.event;
    CUDA(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CUlaunchConfig config = {2, 1, 1, 3, 1, 1, 0, nullptr, &attribute, 1};
    void *arguments[] = {&amount, &amount};
    CUDA(cuLaunchKernelEx(&config, add, arguments, nullptr));
    EXPECT_EQ(total_of(module), 37);
    CUDA(cuEventQuery(event));
}

static void staged_launches() {
    CUmodule module = load_module(COUNTER);
    CUfunction add = function_of(module, "add");
    unsigned amount = 1000;
    CUDA(cuLaunchGrid(function_of(module, "idle"), 1, 1));
    EXPECT_EQ(cuFuncSetBlockShape(add, 2000, 1, 1), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuFuncSetSharedSize(add, 1 << 20), CUDA_ERROR_INVALID_VALUE);
    CUDA(cuFuncSetBlockShape(add, 2, 2, 1));
    CUDA(cuFuncSetSharedSize(add, 16));
    CUDA(cuParamSeti(add, 4, 10));
    CUDA(cuParamSetSize(add, 8));
    CUDA(cuLaunchGrid(add, 3, 2));
    CUDA(cuParamSetv(add, 4, &amount, sizeof amount));
    CUDA(cuLaunch(add));
    EXPECT_EQ(total_of(module), 7 + 24 * 10 + 4 * 1000);
    EXPECT_EQ(cuParamSeti(add, 40000, 0), CUDA_ERROR_INVALID_VALUE);
}

static CUresult add_ptx(CUlinkState state, const char *text, const char *name) {
    return cuLinkAddData(state, CU_JIT_INPUT_PTX, (void *)text, strlen(text) + 1, name, 0, nullptr, nullptr);
}

// By way of a file, as programs that cache their kernels do.
static CUmodule complete(CUlinkState state) {
    void *image;
    size_t size;
    char path[] = "/tmp/linked-XXXXXX";
    CUDA(cuLinkComplete(state, &image, &size));
    EXPECT_EQ(cuLinkComplete(state, &image, &size), CUDA_ERROR_INVALID_HANDLE);
    CUDA(cuModuleUnload(load_module(image)));
    int file = mkstemp(path);
    EXPECT_EQ(write(file, image, size), size);
    close(file);
    CUDA(cuLinkDestroy(state));
    CUmodule module;
    CUresult loaded = cuModuleLoad(&module, path);
    unlink(path);
    CUDA(loaded);
    return module;
}

static CUlinkState start_link(unsigned count = 0, CUjit_option *keys = nullptr, void **values = nullptr) {
    CUlinkState state;
    CUDA(cudaFree(nullptr));
    CUDA(cuLinkCreate(count, keys, values, &state));
    return state;
}

static void link_and_run() {
    CUlinkState state = start_link();
    CUDA(add_ptx(state, CALLER, "caller"));
    CUDA(add_ptx(state, COUNTER, nullptr));
    CUmodule module = complete(state);
    CUDA(launch(function_of(module, "caller"), 0));
    EXPECT_EQ(total_of(module), 107);
    CUDA(cuModuleUnload(module));

    CUlibrary library = load_counter();
    CUkernel kernel;
    CUDA(cuLibraryGetKernel(&kernel, library, "add"));
    CUDA(launch(kernel, 1));
    CUDA(cuLibraryUnload(library));
}

// Any one of the records that a round makes is larger than the allowance for it. A leak shows in every try,
// while malloc's caches for each thread, which count as used, only take a while to fill.
static void links() {
    const int tries = 5, rounds = 100, allowance = 128;
    bool grew = true;
    for (int attempt = 0; attempt < tries && grew; attempt++) {
        size_t before = mallinfo2().uordblks;
        for (int round = 0; round < rounds; round++)
            link_and_run();
        grew = mallinfo2().uordblks >= before + rounds * allowance;
    }
    EXPECT(!grew);
}

static void link_errors() {
    char log[1000] = "stale";
    CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log}, *image;
    CUlinkState state = start_link(2, keys, values);
    CUDA(add_ptx(state, COUNTER, "first"));
    // A GPU's linker finds the clash as the input is added, and Heddle's at the end.
    add_ptx(state, COUNTER, "second");
    EXPECT_EQ(cuLinkComplete(state, &image, nullptr), CUDA_ERROR_INVALID_SOURCE);
    EXPECT(strstr(log, "'total'"));
    CUDA(cuLinkDestroy(state));

    values[1] = (void *)sizeof log;
    state = start_link(2, keys, values);
    EXPECT_EQ(add_ptx(state, HEADER "nonsense", "broken"), CUDA_ERROR_INVALID_PTX);
    EXPECT(strstr(log, "nonsense"));
    EXPECT_EQ(cuLinkAddFile(state, CU_JIT_INPUT_PTX, "/no/such/file", 0, nullptr, nullptr),
              CUDA_ERROR_FILE_NOT_FOUND);
    CUDA(cuLinkDestroy(state));

    CUmodule module;
    EXPECT_EQ(cuModuleLoadData(&module, "hello"), CUDA_ERROR_INVALID_IMAGE);
}

static int link_files(char **words) {
    CUlinkState state = start_link();
    for (; *words; words += 2)
        CUDA(cuLinkAddFile(state, (CUjitInputType)atoi(words[0]), words[1], 0, nullptr, nullptr));
    int *out = zeros<int>(8);
    void *arguments[] = {&out};
    CUDA(cuLaunchKernel(function_of(complete(state), "gather"), 1, 1, 1, 1, 1, 1, 8, nullptr, arguments,
                        nullptr));
    for (int result : download(out, 8))
        printf("%d ", result);
    return 0;
}

int main(int argc, char **argv) {
    if (argc > 2) return link_files(argv + 1);
    return run_case(argc, argv,
                    {CASE(libraries), CASE(settings), CASE(program_kernels), CASE(functions),
                     CASE(staged_launches), CASE(links), CASE(link_errors)});
}
