// heddle.h at work: a kernel that calls the host's cbrt, a shared buffer, an observer, and a fault.
//
//   cc library.c $(pkg-config --cflags --libs heddle) -lm
#include <heddle.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 64 };

static const char ptx[] = ".version 7.0\n"
                          ".target sm_75\n"
                          ".address_size 64\n"
                          ".extern .func (.reg .f64 root) cube_root(.reg .f64 x);\n"
                          ".entry roots(.param .u64 numbers) {\n"
                          "    .reg .u32 thread;\n"
                          "    .reg .u64 address;\n"
                          "    .reg .f64 value;\n"
                          "    mov.u32       thread, %tid.x;\n"
                          "    ld.param.u64  address, [numbers];\n"
                          "    mad.wide.u32  address, thread, 8, address;\n"
                          "    ld.global.f64 value, [address];\n"
                          "    call          (value), cube_root, (value);\n"
                          "    st.global.f64 [address], value;\n"
                          "}\n";

static void check(struct heddle_context *context, enum heddle_status status) {
    if (status == HEDDLE_OK) return;
    fprintf(stderr, "%s\n", heddle_context_error(context));
    exit(EXIT_FAILURE);
}

static void count_bytes(void *total, const struct heddle_event *event) {
    *(size_t *)total += (size_t)event->size * __builtin_popcount(event->lanes);
}

int main(void) {
    struct heddle_context *context = heddle_context_create();
    if (!context) return EXIT_FAILURE;
    size_t written = 0;
    check(context, heddle_context_observe(context, HEDDLE_EVENT_WRITE, count_bytes, &written));
    check(context,
          heddle_context_add_function(context, "cube_root", "f64 (f64)", (void (*)(void))cbrt, NULL));

    struct heddle_module *module;
    struct heddle_kernel *kernel;
    check(context, heddle_module_load(context, "library.c", ptx, sizeof ptx, &module));
    check(context, heddle_module_find_kernel(module, "roots", &kernel));

    struct heddle_buffer *buffer;
    check(context, heddle_buffer_create(context, "cubes", COUNT * sizeof(double), 0, &buffer));
    double *numbers = heddle_buffer_data(buffer);
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i * i * i;

    struct heddle_argument arguments[] = {HEDDLE_ARGUMENT(POINTER, numbers)};
    struct heddle_launch launch = {.size = sizeof launch,
                                   .grid = {1, 1, 1},
                                   .block = {COUNT, 1, 1},
                                   .arguments = arguments,
                                   .argument_count = 1};
    check(context, heddle_kernel_launch(kernel, &launch));
    int right = 0;
    for (int i = 0; i < COUNT; i++)
        right += fabs(numbers[i] - i) < 1e-12;
    printf("%s got %d of %d cube roots right, and wrote %zu bytes.\n", heddle_kernel_signature(kernel), right,
           COUNT, written);

    launch.block.x++;
    enum heddle_status status = heddle_kernel_launch(kernel, &launch);
    printf("With one thread too many: %s\n", heddle_context_error(context));

    heddle_context_destroy(context);
    return right == COUNT && status == HEDDLE_FAULT ? EXIT_SUCCESS : EXIT_FAILURE;
}
