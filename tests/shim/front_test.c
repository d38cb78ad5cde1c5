#include "libcuda_shim/entries.h"
#include "tests/shim/api.h"
#include "tests/shim/fixtures.h"
#include "tests/support/threads.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

static const struct {
    unsigned api;
    const char *name;
} symbols[] = {
#define SYMBOL(api, symbol) {SHIM_##api, #symbol},
#define SHIM_ENTRY(api, name, streams, since) SHIM_SYMBOLS_##streams(SYMBOL, api, name)
#include "libcuda_shim/entries.def"
};

static const struct {
    const char *path;
    unsigned api;
    const char *version;
} fronts[] = {
    {"libcuda_shim/libcuda.so", SHIM_DRIVER, NULL},
    {"libcuda_shim/libcuda.so.1", SHIM_DRIVER, NULL},
    {"libcuda_shim/libcudart.so.12", SHIM_CUDART12, "libcudart.so.12"},
    {"libcuda_shim/libcudart.so.13", SHIM_CUDART13, "libcudart.so.13"},
};

static const struct shim_core *open_core(void) {
    return dlsym(open_built("libcuda_shim/libheddle_core.so"), "heddle_shim_core");
}

// The core's search is binary, so this also finds a row that is out of order.
START_TEST(every_listed_symbol_is_exported_and_reaches_the_core) {
    void *front = open_built(fronts[_i].path);
    ck_assert_ptr_eq(dlopen(strchr(fronts[_i].path, '/') + 1, RTLD_NOW | RTLD_NOLOAD), front);
    const struct shim_core *core = open_core();
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        if (!(symbols[i].api & fronts[_i].api)) continue;
        const char *name = symbols[i].name, *version = fronts[_i].version;
        ck_assert_msg(version ? dlvsym(front, name, version) : dlsym(front, name), "%s", name);
        ck_assert_msg(core->find(fronts[_i].api, name), "%s", name);
    }
}

START_TEST(nothing_else_is_exported) {
    char command[1024], line[256];
    snprintf(command, sizeof command, "nm -D --defined-only '%s/%s'", BUILD_ROOT, fronts[_i].path);
    FILE *listing = popen(command, "r");
    ck_assert_ptr_nonnull(listing);
    int unexplained = 0;
    while (fgets(line, sizeof line, listing))
        unexplained += !strstr(line, " A libcudart.so") && !strstr(line, " __gmon_start__");
    SUCCEEDS(pclose(listing));
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++)
        unexplained -= (symbols[i].api & fronts[_i].api) != 0;
    ck_assert_int_eq(unexplained, 0);
}

START_TEST(the_core_is_opened_late_and_kept_private) {
    ck_assert_ptr_null(dlopen("libheddle_core.so", RTLD_NOW | RTLD_NOLOAD));
    void **binary = __cudaRegisterFatBinary(&(struct abi_fatbin_wrapper){0x466243B1, 1, fill_ptx, NULL});
    ck_assert_ptr_nonnull(dlopen("libheddle_core.so", RTLD_NOW | RTLD_NOLOAD));
    ck_assert_int_eq(count_threads(), 1);
    const char *private_names[] = {"heddle_shim_core", "ZSTD_decompress", "LZ4_decompress_safe", "ffi_call"};
    for (size_t i = 0; i < sizeof private_names / sizeof *private_names; i++)
        ck_assert_msg(!dlsym(RTLD_DEFAULT, private_names[i]), "%s", private_names[i]);
    __cudaUnregisterFatBinary(binary);
}

START_TEST(a_front_without_its_core_fails_aloud) {
    int original = open(BUILD_ROOT "/libcuda_shim/libcudart.so.12", O_RDONLY),
        copy = memfd_create("front", 0);
    ck_assert_int_gt(sendfile(copy, original, NULL, INT_MAX), 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    void *front = dlopen(path, RTLD_NOW);
    ck_assert_ptr_nonnull(front);
    int (*synchronize)(void) = dlsym(front, "cudaDeviceSynchronize");
    const char *(*describe)(int) = dlsym(front, "cudaGetErrorString");
    messages_collect();
    FAILS(synchronize(), NOT_INITIALIZED);
    ck_assert_ptr_nonnull(strstr(describe(NOT_INITIALIZED), "core"));
    ck_assert_int_eq(messages_count("cannot load libheddle_core.so"), 1);
}

START_TEST(an_unwritten_call_is_refused_and_named_once) {
    messages_collect();
    for (int i = 0; i < 2; i++) {
        FAILS(cudaDestroyExternalMemory(NULL), NOT_SUPPORTED);
        FAILS(cudaGetLastError(), NOT_SUPPORTED);
        FAILS(cuDestroyExternalMemory(NULL), NOT_SUPPORTED);
        SUCCEEDS(cudaGetLastError());
    }
    ck_assert_int_eq(messages_count("cudaDestroyExternalMemory is not supported"), 1);
    ck_assert_int_eq(messages_count("cuDestroyExternalMemory is not supported"), 1);
}

START_TEST(a_structure_comes_back_through_the_first_call) {
    struct abi_channel_format format = cudaCreateChannelDesc(1, 2, 3, 4, 5);
    ck_assert(format.x == 1 && format.y == 2 && format.z == 3 && format.w == 4 && format.kind == 5);
}

START_TEST(each_runtime_front_has_its_own_abi) {
    void *front = open_built("libcuda_shim/libcudart.so.12");
    int (*get_version)(int *) = dlsym(front, "cudaRuntimeGetVersion");
    int (*get_properties)(void *, int) = dlsym(front, "cudaGetDeviceProperties_v2");
    int (*get_old_properties)(void *, int) = dlsym(front, "cudaGetDeviceProperties");
    int (*advise)(const void *, size_t, int, int) = dlsym(front, "cudaMemAdvise");

    int version;
    SUCCEEDS(get_version(&version));
    ck_assert_int_eq(version / 1000, 12);
    struct abi_device_properties_12 twelve;
    struct abi_device_properties_13 thirteen;
    SUCCEEDS(get_properties(&twelve, 0));
    SUCCEEDS(cudaGetDeviceProperties(&thirteen, 0));
    ck_assert(twelve.major == 8 && twelve.maxThreadsDim[2] == 64 && twelve.sharedMemPerBlock == 49152);
    ck_assert(thirteen.major == 8 && thirteen.multiProcessorCount == 8 &&
              thirteen.hostRegisterSupported == 1);
    twelve.hostRegisterSupported = -7;
    SUCCEEDS(get_old_properties(&twelve, 0));
    ck_assert_int_eq(twelve.hostRegisterSupported, -7);

    void *memory;
    SUCCEEDS(cudaMallocManaged(&memory, 4, 1));
    SUCCEEDS(advise(memory, 4, 3, -1));
    FAILS(advise(memory, 4, 3, 1), INVALID_VALUE);
}

static const struct {
    const char *name;
    int version, flags, status;
    const char *symbol;
} lookups[] = {
    {"cuMemAlloc", 13000, 0, 0, "cuMemAlloc_v2"},
    {"cuMemAlloc", 3010, 0, 0, "cuMemAlloc"},
    {"cuMemAlloc", 13000, 2, 0, "cuMemAlloc_v2"},
    {"cuCtxCreate", 12000, 0, 0, "cuCtxCreate_v3"},
    {"cuCtxCreate", 13000, 0, 0, "cuCtxCreate_v4"},
    {"cuMemcpy", 12000, 2, 0, "cuMemcpy_ptds"},
    {"cuMemcpyHtoDAsync", 12000, 1, 0, "cuMemcpyHtoDAsync_v2"},
    {"cuMemcpyHtoDAsync", 12000, 2, 0, "cuMemcpyHtoDAsync_v2_ptsz"},
    {"cuMemAllocAsync", 11000, 0, 2, NULL},
    {"cuMemAlloc_v2", 13000, 0, 1, NULL},
    {"cuMemAllo", 13000, 0, 1, NULL},
    {"", 13000, 0, 1, NULL},
};

START_TEST(look_ups_follow_the_version_and_the_flags) {
    void *function;
    int status;
    SUCCEEDS(
        cuGetProcAddress_v2(lookups[_i].name, &function, lookups[_i].version, lookups[_i].flags, &status));
    ck_assert_int_eq(status, lookups[_i].status);
    ck_assert(function == (lookups[_i].symbol ? open_core()->find(SHIM_DRIVER, lookups[_i].symbol) : NULL));
    FAILS(cuGetProcAddress_v2(lookups[_i].name, &function, 99000, 0, NULL), INVALID_VALUE);
    FAILS(cuGetProcAddress_v2(lookups[_i].name, &function, 12000, 3, NULL), INVALID_VALUE);
}

void unit_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_listed_symbol_is_exported_and_reaches_the_core, 0,
                        sizeof fronts / sizeof *fronts);
    tcase_add_loop_test(tests, nothing_else_is_exported, 0, sizeof fronts / sizeof *fronts);
    tcase_add_test(tests, the_core_is_opened_late_and_kept_private);
    tcase_add_test(tests, a_front_without_its_core_fails_aloud);
    tcase_add_test(tests, an_unwritten_call_is_refused_and_named_once);
    tcase_add_test(tests, a_structure_comes_back_through_the_first_call);
    tcase_add_test(tests, each_runtime_front_has_its_own_abi);
    tcase_add_loop_test(tests, look_ups_follow_the_version_and_the_flags, 0,
                        sizeof lookups / sizeof *lookups);
}
