// nvcc: -lcuda
// The driver API, with the toolkit's own header, and PTX that is good, malformed or unsupported.
// case: contexts
// case: modules
// case: beside_runtime
// case: malformed
// stderr: :6:20: error: .*\n.*%missing;\n {23}\^$
// case: unsupported
// stderr: :6:\d+: .*tcgen05
// case: host_function
// stderr: \bsystem\b
// case: truncated
// stderr: (?i)truncated|fatbin
#include "tests/e2e/expect.h"

#include <cuda.h>
#include <dlfcn.h>

#define HEADER ".version 7.0\n.target sm_75\n.address_size 64\n"

static const char FILL[] = HEADER R"(
.visible .global .u32 bias = 100;
.visible .entry fill(.param .u8 step, .param .u64 out) {
    .reg .u32 i, value, extra;
    .reg .u64 address;
    mov.u32 i, %tid.x;
    ld.param.u8 value, [step];
    ld.param.u64 address, [out];
    ld.global.u32 extra, [bias];
    mad.lo.u32 value, value, i, extra;
    mad.wide.u32 address, i, 4, address;
    st.u32 [address], value;
})";

static CUcontext start() {
    CUcontext context;
    CUDA(cuInit(0));
    CUDA(cuDevicePrimaryCtxRetain(&context, 0));
    CUDA(cuCtxSetCurrent(context));
    return context;
}

static CUresult launch(const char *ptx, const char *name, void **arguments = nullptr) {
    CUmodule module;
    CUfunction function;
    CUresult result = cuModuleLoadData(&module, ptx);
    if (!result) result = cuModuleGetFunction(&function, module, name);
    if (!result) result = cuLaunchKernel(function, 1, 1, 1, 8, 1, 1, 0, nullptr, arguments, nullptr);
    return result ? result : cuCtxSynchronize();
}

static void contexts() {
    CUdevice device;
    CUcontext context, current;
    CUdeviceptr block;
    int count;
    EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
    CUDA(cuInit(0));
    CUDA(cuDeviceGet(&device, 0));
    EXPECT_EQ(cuDeviceGet(&count, 1), CUDA_ERROR_INVALID_DEVICE);
    EXPECT_EQ(cuMemAlloc(&block, 4), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxPopCurrent(&current), CUDA_ERROR_INVALID_CONTEXT);
#if CUDA_VERSION >= 13000
    CUDA(cuCtxCreate(&context, nullptr, 0, device));
#else
    CUDA(cuCtxCreate(&context, 0, device));
#endif
    CUDA(cuMemAlloc(&block, 4));
    CUDA(cuCtxPopCurrent(&current));
    EXPECT(current == context);
    CUDA(cuCtxGetCurrent(&current));
    EXPECT(current == nullptr);
    CUDA(cuCtxPushCurrent(context));
    CUDA(cuMemFree(block));
    CUDA(cuCtxDestroy(context));

    // Clients that never link the driver find it in these two ways.
    int (*get_count)(int *) = (int (*)(int *))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDeviceGetCount");
    EXPECT(get_count && get_count(&count) == 0 && count == 1);
    CUDA(cuGetProcAddress("cuDeviceGetCount", (void **)&get_count, 12000, 0, nullptr));
    EXPECT(get_count(&(count = 0)) == 0 && count == 1);
}

static void modules() {
    start();
    CUmodule module;
    CUfunction fill, absent;
    CUdeviceptr out, bias;
    size_t size;
    int got[40];
    CUDA(cuModuleLoadData(&module, FILL));
    CUDA(cuModuleGetFunction(&fill, module, "fill"));
    EXPECT_EQ(cuModuleGetFunction(&absent, module, "absent"), CUDA_ERROR_NOT_FOUND);
    CUDA(cuModuleGetGlobal(&bias, &size, module, "bias"));
    EXPECT_EQ(size, 4);
    CUDA(cuMemAlloc(&out, sizeof got));

    unsigned char step = 200;
    void *arguments[] = {&step, &out};
    CUDA(cuLaunchKernel(fill, 1, 1, 1, 40, 1, 1, 0, nullptr, arguments, nullptr));
    CUDA(cuMemcpyDtoH(got, out, sizeof got));
    for (int i = 0; i < 40; i++)
        EXPECT_EQ(got[i], 200 * i + 100);

    struct {
        unsigned char step;
        CUdeviceptr out;
    } packed = {3, out};
    size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUDA(cuMemsetD32(bias, 7, 1));
    CUDA(cuLaunchKernel(fill, 1, 1, 1, 40, 1, 1, 0, nullptr, nullptr, extra));
    CUDA(cuMemcpyDtoH(got, out, sizeof got));
    for (int i = 0; i < 40; i++)
        EXPECT_EQ(got[i], 3 * i + 7);
    EXPECT_EQ(cuLaunchKernel(fill, 1, 1, 1, 40, 1, 1, 0, nullptr, arguments, extra),
              CUDA_ERROR_INVALID_VALUE);
    CUDA(cuModuleUnload(module));
}

// The runtime's context is the primary one, and its memory is the driver's too.
static void beside_runtime() {
    int *out = zeros<int>(8);
    CUcontext current;
    CUDA(cuCtxGetCurrent(&current));
    EXPECT(current == start());
    unsigned char step = 2;
    void *arguments[] = {&step, &out};
    CUDA(launch(FILL, "fill", arguments));
    EXPECT_EACH(out, 8, 2 * i + 100);
}

static void malformed() {
    start();
    EXPECT_EQ(launch(HEADER ".entry k() {\n    .reg .u32 a;\n    add.u32 a, 12, %missing;\n}", "k"),
              CUDA_ERROR_INVALID_PTX);
    for (const char *ptx : {HEADER ".entry k() { bra nowhere; }", HEADER ".entry k() { /* never closed",
                            HEADER ".entry k() { .reg .f32 f; add.u64 f, f, f; }",
                            HEADER ".entry k() { .reg .u32 a; add.rn.u32 a, a, a; }",
                            HEADER ".entry k() { .reg .u32 a; add.u32 a, a; }"})
        EXPECT_EQ(launch(ptx, "k"), CUDA_ERROR_INVALID_PTX);
    CUDA(launch(HEADER ".entry k() { ret; }", "k"));
}

// Only the kernel that can reach the instruction is refused. An H100 refuses the whole module.
static void unsupported() {
    start();
    const char ptx[] = ".version 8.7\n.target sm_100a\n.address_size 64\n"
                       ".entry fine() { ret; }\n"
                       ".func helper() {\n tcgen05.fence::before_thread_sync;\n}\n"
                       ".entry newer() { call helper; }";
    EXPECT(launch(ptx, "newer") != CUDA_SUCCESS);
    CUDA(launch(ptx, "fine"));
}

// A name from the C library is as unknown to PTX as any other.
static void host_function() {
    start();
    const char ptx[] = HEADER ".extern .func (.param .b32 status) system(.param .b64 command);\n"
                              ".entry k() { .param .b64 command; .param .b32 status;\n"
                              "st.param.b64 [command], 0; call (status), system, (command); }";
    EXPECT(launch(ptx, "k") != CUDA_SUCCESS);
}

// The only entry claims to be longer than the fatbin that holds it. NVIDIA's driver crashes on this.
static void truncated() {
    start();
    uint64_t fatbin[16] = {0x00100001ba55ed50, 96, 0x0000004001010001, 1 << 20, 0, 75ull << 32};
    CUmodule module;
    EXPECT_EQ(cuModuleLoadData(&module, fatbin), CUDA_ERROR_INVALID_IMAGE);
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {CASE(contexts), CASE(modules), CASE(beside_runtime), CASE(malformed), CASE(unsupported),
                     CASE(host_function), CASE(truncated)});
}
