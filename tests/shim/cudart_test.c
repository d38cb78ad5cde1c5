#include "tests/shim/api.h"
#include "tests/shim/fixtures.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { TO_DEVICE = 1, TO_HOST = 2 };
static const struct abi_dim3 one = {1, 1, 1};

// What nvcc would generate for fill_ptx.
static char fill_stub;
static unsigned base_shadow, *counter;

static void **register_wrapper(struct abi_fatbin_wrapper *wrapper) {
    void **binary = __cudaRegisterFatBinary(wrapper);
    __cudaRegisterFunction(binary, &fill_stub, "fill", "fill", -1, NULL, NULL, NULL, NULL, NULL);
    __cudaRegisterVar(binary, &base_shadow, "base", "base", 0, 4, 0, 0);
    __cudaRegisterManagedVar(binary, (void **)&counter, "counter", "counter", 0, 4, 0, 0);
    return binary;
}

static void **register_fill(void) {
    static struct abi_fatbin_wrapper wrapper = {0x466243B1, 1, fill_ptx, NULL};
    return register_wrapper(&wrapper);
}

static int fill(unsigned threads, uint8_t step, void *out) {
    return cudaLaunchKernel(&fill_stub, one, (struct abi_dim3){threads, 1, 1}, (void *[]){&step, &out}, 0,
                            NULL);
}

static void *managed(size_t size) {
    void *pointer;
    SUCCEEDS(cudaMallocManaged(&pointer, size, 1));
    return pointer;
}

static void *peek(void *unused) {
    (void)unused;
    return (void *)(intptr_t)cudaPeekAtLastError();
}

START_TEST(the_last_error_is_kept_per_thread_until_read) {
    messages_collect();
    void *pointer;
    SUCCEEDS(cudaGetLastError());
    FAILS(cudaSetDevice(1), INVALID_DEVICE);
    FAILS(cudaMalloc(&pointer, (size_t)1 << 50), OUT_OF_MEMORY);
    SUCCEEDS(cudaMalloc(&pointer, 4));
    FAILS(cuMemFree_v2(8), INVALID_VALUE); // the driver API leaves it alone

    pthread_t thread;
    SUCCEEDS(pthread_create(&thread, NULL, peek, NULL));
    SUCCEEDS(pthread_join(thread, &pointer));
    ck_assert_ptr_null(pointer);
    FAILS(cudaPeekAtLastError(), OUT_OF_MEMORY);
    FAILS(cudaGetLastError(), OUT_OF_MEMORY);
    SUCCEEDS(cudaGetLastError());
}

START_TEST(a_fault_is_sticky_until_a_reset) {
    register_fill();
    messages_collect();
    void *pointer;
    FAILS(fill(1025, 1, NULL), INVALID_CONFIGURATION);
    SUCCEEDS(fill(1, 1, NULL));
    FAILS(cudaDeviceSynchronize(), ILLEGAL_ADDRESS);
    FAILS(cudaGetLastError(), ILLEGAL_ADDRESS);
    FAILS(cudaGetLastError(), ILLEGAL_ADDRESS);
    FAILS(cudaMalloc(&pointer, 4), ILLEGAL_ADDRESS);

    SUCCEEDS(cudaDeviceReset());
    SUCCEEDS(cudaGetLastError());
    unsigned *out = managed(8);
    SUCCEEDS(fill(2, 9, out));
    SUCCEEDS(cudaDeviceSynchronize());
    ck_assert_uint_eq(out[1], 109);
}

START_TEST(a_bad_variable_fails_start_up) {
    setenv("HEDDLE_THREADS", "many", 1);
    messages_collect();
    void **binary = register_fill();
    FAILS(fill(1, 1, NULL), NOT_INITIALIZED);
    FAILS(cudaSetDevice(0), NOT_INITIALIZED);
    ck_assert_int_eq(__cudaInitModule(binary), 0);
    ck_assert_ptr_nonnull(counter); // host code will use it regardless
    ck_assert_int_eq(messages_count("HEDDLE_THREADS"), 1);
}

START_TEST(errors_have_names_and_texts) {
    ck_assert_str_eq(cudaGetErrorName(OUT_OF_MEMORY), "cudaErrorMemoryAllocation");
    ck_assert_str_eq(cudaGetErrorString(0), "no error");
    ck_assert_str_eq(cudaGetErrorName(202), "unrecognized error code"); // only the driver API has it
    ck_assert_str_eq(cudaGetErrorString(-1), "unrecognized error code");
}

START_TEST(launch_configurations_nest) {
    struct abi_dim3 grid, block;
    size_t shared;
    void *stream;
    SUCCEEDS(__cudaPushCallConfiguration((struct abi_dim3){2, 3, 4}, one, 16, NULL));
    SUCCEEDS(__cudaPushCallConfiguration(one, (struct abi_dim3){5, 6, 7}, 0, &stream));
    SUCCEEDS(__cudaPopCallConfiguration(&grid, &block, &shared, &stream));
    ck_assert(block.z == 7 && stream == &stream);
    SUCCEEDS(__cudaPopCallConfiguration(&grid, &block, &shared, &stream));
    ck_assert(grid.z == 4 && shared == 16 && !stream);
    FAILS(__cudaPopCallConfiguration(&grid, &block, &shared, &stream), MISSING_CONFIGURATION);
}

START_TEST(a_kernel_lasts_as_long_as_any_module_that_registered_it) {
    void **first = register_fill(), **second = register_fill(), *kernel;
    unsigned *out = managed(8);
    SUCCEEDS(__cudaGetKernel(&kernel, &fill_stub));
    __cudaUnregisterFatBinary(first);
    SUCCEEDS(__cudaLaunchKernel(kernel, one, one, (void *[]){&(uint8_t){0}, &out}, 0, NULL));
    SUCCEEDS(cudaDeviceSynchronize());
    ck_assert_uint_eq(out[0], 100);

    struct abi_function_attributes attributes;
    SUCCEEDS(cudaFuncGetAttributes(&attributes, &fill_stub));
    ck_assert(attributes.ptx_version == 75 && attributes.binary_version == 80);
    __cudaUnregisterFatBinary(second);
    FAILS(fill(1, 1, out), INVALID_FUNCTION);
}

START_TEST(linked_wrappers_run_their_parts) {
    const char *library = ".version 8.0\n.target sm_120\n.address_size 64\n"
                          ".global .u32 __nv_static_50__0_22_cuda_device_runtime_cu_0_state;\n";
    void **binary = register_wrapper(
        &(struct abi_fatbin_wrapper){0x466243B1, 2, "", (const void *[]){fill_ptx, library, NULL}});
    unsigned *out = managed(4);
    SUCCEEDS(fill(1, 1, out));
    SUCCEEDS(cudaDeviceSynchronize());
    ck_assert_uint_eq(out[0], 100);
    __cudaUnregisterFatBinary(binary);

    messages_collect();
    binary = register_wrapper(
        &(struct abi_fatbin_wrapper){0x466243B1, 2, "", (const void *[]){fill_ptx, fill_ptx, NULL}});
    FAILS(fill(1, 1, out), INVALID_PTX);
    ck_assert_int_eq(messages_count("'fill' is defined in both part 1 and part 2"), 1);
    __cudaUnregisterFatBinary(binary);
    register_wrapper(&(struct abi_fatbin_wrapper){0x466243B1, 3, fill_ptx, NULL});
    FAILS(fill(1, 1, out), INVALID_IMAGE);
}

START_TEST(launch_attributes_are_hints_or_refused) {
    register_fill();
    messages_collect();
    unsigned *out = managed(4);
    void *arguments[] = {&(uint8_t){0}, &out};
    struct abi_launch_attribute attributes[] = {{ABI_LAUNCH_MAY_OVERLAP, {.enabled = 1}},
                                                {ABI_LAUNCH_PREFERRED_CLUSTER_SHAPE, {.shape = {2, 1, 1}}}};
    struct abi_cudart_launch config = {one, one, 0, 0, attributes, 2};
    *out = 0;
    FAILS(cudaLaunchKernelExC(&config, &fill_stub, arguments), NOT_SUPPORTED);
    ck_assert_int_eq(messages_count("cudaLaunchAttributePreferredClusterDimension"), 1);
    SUCCEEDS(cudaDeviceSynchronize());
    ck_assert_uint_eq(*out, 0);
    config.attribute_count = 1;
    SUCCEEDS(cudaLaunchKernelExC(&config, &fill_stub, arguments));
    SUCCEEDS(cudaDeviceSynchronize());
    ck_assert_uint_eq(*out, 100);
}

START_TEST(symbols_are_copied_within_their_bounds) {
    void **binary = register_fill();
    unsigned value;
    SUCCEEDS(cudaMemcpyToSymbol(&base_shadow, "\1", 1, 1, TO_DEVICE));
    SUCCEEDS(cudaMemcpyFromSymbol(&value, &base_shadow, 4, 0, TO_HOST));
    ck_assert_uint_eq(value, 356);
    FAILS(cudaMemcpyToSymbol(&base_shadow, &value, 4, 1, TO_DEVICE), INVALID_VALUE);
    FAILS(cudaMemcpyToSymbol(&base_shadow, &value, 4, SIZE_MAX, TO_DEVICE), INVALID_VALUE);
    FAILS(cudaMemcpyToSymbol(&base_shadow, &value, 4, 0, TO_HOST), INVALID_DIRECTION);
    FAILS(cudaMemcpyToSymbol(&value, &value, 4, 0, TO_DEVICE), INVALID_SYMBOL);

    ck_assert_int_eq(__cudaInitModule(binary), 1);
    *counter += 1;
    SUCCEEDS(cudaMemcpyFromSymbol(&value, counter, 4, 0, TO_HOST));
    ck_assert_uint_eq(value, 6);
}

static int memory_type(const void *pointer) {
    struct abi_pointer_attributes attributes[4]; // with room for CUDA 13's reserved space
    SUCCEEDS(cudaPointerGetAttributes(attributes, pointer));
    return attributes->type;
}

START_TEST(each_kind_of_memory_has_its_own_free) {
    messages_collect();
    void *device, *pinned;
    char buffer[64];
    SUCCEEDS(cudaMalloc(&device, 0));
    ck_assert_ptr_null(device);
    FAILS(cudaMalloc(NULL, 4), INVALID_VALUE);
    FAILS(cudaHostAlloc(&pinned, 4, 8), INVALID_VALUE);
    SUCCEEDS(cudaMalloc(&device, 8));
    SUCCEEDS(cudaHostAlloc(&pinned, 8, 1));
    SUCCEEDS(cudaHostRegister(buffer, sizeof buffer, 0));
    ck_assert(memory_type(pinned) == 1 && memory_type(buffer + 63) == 1 && memory_type(device) == 2);
    ck_assert(memory_type(managed(4)) == 3 && memory_type(&device) == 0);

    FAILS(cudaFree(pinned), INVALID_VALUE);
    FAILS(cudaFreeHost(device), INVALID_VALUE);
    FAILS(cudaFree((char *)device + 4), INVALID_VALUE);
    FAILS(cudaHostRegister(buffer + 8, 8, 0), ALREADY_REGISTERED);
    SUCCEEDS(cudaFree(device));
    FAILS(cudaFree(device), INVALID_VALUE);
    SUCCEEDS(cudaFreeHost(pinned));
    SUCCEEDS(cudaHostUnregister(buffer));
    FAILS(cudaHostUnregister(buffer), NOT_REGISTERED);
}

START_TEST(hints_are_checked) {
    char *memory = managed(64), pageable[4];
    struct abi_location device = {1, 0};
    SUCCEEDS(cudaMemPrefetchAsync(memory + 32, 32, device, 0, NULL));
    FAILS(cudaMemPrefetchAsync(memory + 32, 33, device, 0, NULL), INVALID_VALUE);
    FAILS(cudaMemPrefetchAsync(pageable, 4, device, 0, NULL), INVALID_VALUE);
    FAILS(cudaMemPrefetchAsync(memory, 4, (struct abi_location){1, 1}, 0, NULL), INVALID_DEVICE);
    FAILS(cudaMemPrefetchAsync(memory, 4, device, 0, memory), INVALID_HANDLE);
    SUCCEEDS(cudaMemAdvise(memory, 64, 1, (struct abi_location){ABI_LOCATION_DEVICE, 0}));
    FAILS(cudaMemAdvise(memory, 64, 3, (struct abi_location){0}), INVALID_VALUE);
    FAILS(cudaMemAdvise(memory, 64, 7, device), INVALID_VALUE);

    size_t value;
    SUCCEEDS(cudaDeviceSetLimit(0, 4096));
    SUCCEEDS(cudaDeviceGetLimit(&value, 0));
    ck_assert_uint_eq(value, 4096);
    FAILS(cudaDeviceSetLimit(9, 1), UNSUPPORTED_LIMIT);
    FAILS(cudaDeviceGetLimit(&value, 10), INVALID_VALUE);
}

START_TEST(boxes_are_filled_and_copied) {
    messages_collect();
    struct abi_pitched_pointer box;
    SUCCEEDS(cudaMalloc3D(&box, (struct abi_extent){4, 3, 2}));
    SUCCEEDS(cudaMemset3D(box, '.', (struct abi_extent){4, 3, 2}));
    char letters[] = "abcdefgh", got[25] = "";
    struct abi_cudart_copy_3d copy = {
        .source = {.pointer = {(uintptr_t)letters, 2, 2, 2}},
        .destination = {.position = {1, 1, 0}, .pointer = box},
        .extent = {2, 2, 2},
        .kind = TO_DEVICE,
    };
    SUCCEEDS(cudaMemcpy3D(&copy));
    SUCCEEDS(cudaMemcpy2D(got, 4, (void *)box.address, box.pitch, 4, 6, TO_HOST));
    ck_assert_str_eq(got, ".....ab..cd......ef..gh.");

    copy.destination.position.y = 2;
    FAILS(cudaMemcpy3D(&copy), INVALID_VALUE);
    FAILS(cudaMemcpy2D(got, 3, (void *)box.address, box.pitch, 4, 6, TO_HOST), INVALID_PITCH);
    FAILS(cudaMemcpy(got, letters, 1, 5), INVALID_DIRECTION);
    FAILS(cudaMemcpy(got, letters, 1, TO_DEVICE), INVALID_VALUE);
    FAILS(cudaMemcpy(NULL, (void *)box.address, 1, TO_HOST), INVALID_VALUE);
    SUCCEEDS(cudaMemcpy(NULL, NULL, 0, TO_HOST));
}

struct gate {
    atomic_bool open;
    void *stream;
};

static void wait_at_gate(void *stream, int status, void *data) {
    struct gate *gate = data;
    while (!gate->open)
        sched_yield();
    gate->stream = status == 0 ? stream : NULL;
}

START_TEST(not_ready_is_no_error) {
    void *stream, *event, *untimed;
    struct gate gate = {0};
    float elapsed;
    FAILS(cudaStreamCreateWithFlags(&stream, 2), INVALID_VALUE);
    SUCCEEDS(cudaStreamCreateWithFlags(&stream, 1));
    SUCCEEDS(cudaEventCreateWithFlags(&event, 0));
    SUCCEEDS(cudaEventCreateWithFlags(&untimed, 2));
    FAILS(cudaGetLastError(), INVALID_VALUE);
    SUCCEEDS(cudaStreamAddCallback(stream, wait_at_gate, &gate, 0));
    SUCCEEDS(cudaEventRecord(event, stream));
    SUCCEEDS(cudaEventRecord(untimed, stream));
    FAILS(cudaStreamQuery(stream), NOT_READY);
    FAILS(cudaEventElapsedTime(&elapsed, event, event), NOT_READY);
    SUCCEEDS(cudaGetLastError());

    gate.open = true;
    SUCCEEDS(cudaStreamSynchronize(stream));
    ck_assert_ptr_eq(gate.stream, stream);
    FAILS(cudaEventElapsedTime(&elapsed, event, untimed), INVALID_HANDLE);
    SUCCEEDS(cudaStreamDestroy(stream));
    FAILS(cudaStreamQuery(stream), INVALID_HANDLE);
    FAILS(cudaStreamDestroy(NULL), INVALID_HANDLE);
}

START_TEST(the_twin_of_a_call_uses_the_threads_stream) {
    uint64_t legacy, per_thread, id;
    SUCCEEDS(cudaStreamGetId((void *)1, &legacy));
    SUCCEEDS(cudaStreamGetId((void *)2, &per_thread));
    ck_assert_uint_ne(legacy, per_thread);
    SUCCEEDS(cudaStreamGetId(NULL, &id));
    ck_assert_uint_eq(id, legacy);
    SUCCEEDS(cudaStreamGetId_ptsz(NULL, &id));
    ck_assert_uint_eq(id, per_thread);
}

START_TEST(the_two_apis_share_the_primary_context) {
    void *pointer, *current, *primary;
    SUCCEEDS(cudaMalloc(&pointer, 4));
    SUCCEEDS(cuCtxGetCurrent(&current));
    SUCCEEDS(cuDevicePrimaryCtxRetain(&primary, 0));
    ck_assert_ptr_eq(current, primary);
    SUCCEEDS(cuDevicePrimaryCtxRelease_v2(0));
    SUCCEEDS(cuMemFree_v2((uintptr_t)pointer));
}

START_TEST(a_reset_under_another_context_spares_the_primary_one) {
    void *pointer, *context;
    SUCCEEDS(cudaMalloc(&pointer, 4));
    SUCCEEDS(cuCtxCreate_v2(&context, 0, 0));
    SUCCEEDS(cudaDeviceReset());
    SUCCEEDS(cuCtxDestroy_v2(context));
    SUCCEEDS(cudaFree(pointer));
}

START_TEST(hopper_has_no_depth_of_synchronisation) {
    setenv("HEDDLE_DEVICE", "sm_90", true);
    FAILS(cudaDeviceSetLimit(3, 4), UNSUPPORTED_LIMIT);
    FAILS(cudaDeviceGetLimit(&(size_t){0}, 3), UNSUPPORTED_LIMIT);
}

void unit_tests(TCase *tests) {
    tcase_add_test(tests, the_last_error_is_kept_per_thread_until_read);
    tcase_add_test(tests, a_fault_is_sticky_until_a_reset);
    tcase_add_test(tests, a_bad_variable_fails_start_up);
    tcase_add_test(tests, errors_have_names_and_texts);
    tcase_add_test(tests, launch_configurations_nest);
    tcase_add_test(tests, a_kernel_lasts_as_long_as_any_module_that_registered_it);
    tcase_add_test(tests, linked_wrappers_run_their_parts);
    tcase_add_test(tests, launch_attributes_are_hints_or_refused);
    tcase_add_test(tests, symbols_are_copied_within_their_bounds);
    tcase_add_test(tests, each_kind_of_memory_has_its_own_free);
    tcase_add_test(tests, hints_are_checked);
    tcase_add_test(tests, boxes_are_filled_and_copied);
    tcase_add_test(tests, not_ready_is_no_error);
    tcase_add_test(tests, the_twin_of_a_call_uses_the_threads_stream);
    tcase_add_test(tests, the_two_apis_share_the_primary_context);
    tcase_add_test(tests, a_reset_under_another_context_spares_the_primary_one);
    tcase_add_test(tests, hopper_has_no_depth_of_synchronisation);
}
