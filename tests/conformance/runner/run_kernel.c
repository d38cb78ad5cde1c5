// Runs a case that is a whole kernel.
#include "tests/conformance/runner/images.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct argument {
    const struct case_argument *given;
    uint8_t *bytes;
    size_t size;
    uint64_t passed; // an address or a handle
    struct image image;
};

static bool find_memory(struct run *run, struct argument *argument) {
    const char *name = argument->given->name;
    if (argument->given->kind == CASE_BUFFER)
        return RUN_CALL(run, cuMemAlloc_v2, &argument->passed, argument->size);
    size_t size = 0;
    if (!RUN_CALL(run, cuModuleGetGlobal_v2, &argument->passed, &size, run->module, name)) return false;
    if (size != argument->size && run_fail(run))
        printf("%s has %zu bytes, expected %zu\n", name, size, argument->size);
    return size == argument->size;
}

static bool create(struct run *run, struct argument *argument) {
    const struct case_argument *given = argument->given;
    size_t width = value_size(given->type);
    argument->size = given->initial.count * width;
    argument->bytes = case_allocate(argument->size, 1);
    for (size_t i = 0; i < given->initial.count; i++) {
        uint64_t bits = value_bits(given->type, &given->initial.items[i]);
        memcpy(argument->bytes + i * width, &bits, width);
    }
    if (given->kind == CASE_SCALAR) return true;
    if (given->kind < CASE_SCALAR)
        return find_memory(run, argument) &&
               RUN_CALL(run, cuMemcpyHtoD_v2, argument->passed, argument->bytes, argument->size);
    return image_create(run, given, argument->bytes, &argument->image, &argument->passed);
}

static void destroy(struct run *run, struct argument *argument) {
    if (!run->spoilt && argument->given->kind == CASE_BUFFER) RUN_CALL(run, cuMemFree_v2, argument->passed);
    if (!run->spoilt && argument->given->kind >= CASE_TEXTURE)
        image_destroy(run, &argument->image, argument->passed);
    free(argument->bytes);
}

static void check(struct run *run, struct argument *argument) {
    const struct case_argument *given = argument->given;
    if (given->kind == CASE_SCALAR || (given->kind == CASE_TEXTURE && !given->expected.count)) return;
    if (given->kind < CASE_SCALAR
            ? !RUN_CALL(run, cuMemcpyDtoH_v2, argument->bytes, argument->passed, argument->size)
            : !image_read(run, &argument->image, argument->bytes))
        return;
    const struct value *expected = given->expected.count ? given->expected.items : given->initial.items;
    FILE *record = given->expected.count ? run->record : NULL;
    if (record) fprintf(record, " %s", given->name);
    for (size_t i = 0, width = value_size(given->type); i < given->initial.count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, argument->bytes + i * width, width);
        if (record) fprintf(record, " 0x%" PRIx64, bits);
        if (run_accepts(run, given->type, &expected[i], bits) || !run_fail(run)) continue;
        printf("%s[%zu]", given->name, i);
        run_print_mismatch(given->type, &expected[i], bits);
    }
    if (record) fputc('\n', record);
}

static int launch(const struct run *run, void **parameters) {
    const struct test_case *test = run->test;
    struct abi_launch_attribute attributes[2] = {0};
    struct abi_driver_launch shape = {test->grid, test->block, test->dynamic_shared, 0, attributes, 0};
    if (test->cluster.x)
        attributes[shape.attribute_count++] =
            (struct abi_launch_attribute){ABI_LAUNCH_CLUSTER_SHAPE, {.shape = test->cluster}};
    if (test->cooperative)
        attributes[shape.attribute_count++] =
            (struct abi_launch_attribute){ABI_LAUNCH_COOPERATIVE, {.enabled = 1}};
    if (shape.attribute_count)
        return DRIVER_CALL(run->driver, cuLaunchKernelEx, &shape, run->kernel, parameters, NULL);
    return DRIVER_CALL(run->driver, cuLaunchKernel, run->kernel, test->grid.x, test->grid.y, test->grid.z,
                       test->block.x, test->block.y, test->block.z, test->dynamic_shared, 0, parameters,
                       NULL);
}

// True when there are results to check.
static bool launch_and_wait(struct run *run, void **parameters) {
    const struct test_case *test = run->test;
    if (test->dynamic_shared && !RUN_CALL(run, cuFuncSetAttribute, run->kernel,
                                          ABI_FUNCTION_MAX_DYNAMIC_SHARED, (int)test->dynamic_shared))
        return false;
    int error = launch(run, parameters);
    if (!error) error = DRIVER_CALL(run->driver, cuCtxSynchronize, );
    if (!test->error) return run_succeeded(run, "the launch", error);
    const char *name = driver_error_name(run->driver, error);
    run->spoilt = true;
    if (run->record) fprintf(run->record, " %s\n", name);
    if (strcmp(name, test->error) != 0 && run_fail(run))
        printf("the launch returned %s, expected %s\n", name, test->error);
    return false;
}

void run_kernel(struct run *run) {
    struct argument arguments[CASE_MOST_ARGUMENTS] = {0};
    void *parameters[CASE_MOST_ARGUMENTS];
    unsigned count = 0, passed = 0;
    bool ready = true;
    for (; ready && count < run->test->argument_count; count++) {
        struct argument *argument = &arguments[count];
        argument->given = &run->test->arguments[count];
        ready = create(run, argument);
        if (argument->given->kind == CASE_VARIABLE) continue;
        parameters[passed++] =
            argument->given->kind == CASE_SCALAR ? (void *)argument->bytes : &argument->passed;
    }
    if (ready && launch_and_wait(run, parameters))
        for (unsigned i = 0; i < count; i++)
            check(run, &arguments[i]);
    while (count)
        destroy(run, &arguments[--count]);
}
