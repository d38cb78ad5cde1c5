// Usage: loader WAY FILE. Takes the file in by one of the ways that a program can, runs its kernel `k` on a
// word, and prints that. It does all this on a small stack. The status is 1 if a call fails.
#include "samples/driver_api.h"

#include <fcntl.h>
#include <heddle.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STACK_BYTES = 64 << 10, INPUT_PTX = 1, WRONG_USAGE = 2 };

CUresult cuModuleLoadData(CUmodule *module, const void *image);
CUresult cuLinkCreate_v2(unsigned count, int *options, void **values, void **linker);
CUresult cuLinkAddData_v2(void *linker, int kind, void *data, size_t size, const char *name, unsigned count,
                          int *options, void **values);
CUresult cuLinkAddFile_v2(void *linker, int kind, const char *path, unsigned count, int *options,
                          void **values);
CUresult cuLinkComplete(void *linker, void **image, size_t *size);

static const char *way, *path;
static char *bytes;
static size_t size;

static bool read_file(void) {
    struct stat status;
    int file = open(path, O_RDONLY);
    if (file < 0) return false;
    size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    bytes = calloc(size + 1, 1);
    bool is_read = bytes && read(file, bytes, size) == (ssize_t)size;
    close(file);
    return is_read;
}

static bool load(CUmodule *module) {
    if (!strcmp(way, "cuModuleLoad")) return !cuModuleLoad(module, path);
    if (!strcmp(way, "cuModuleLoadData")) return read_file() && !cuModuleLoadData(module, bytes);
    void *linker, *image;
    if (cuLinkCreate_v2(0, NULL, NULL, &linker)) return false;
    bool is_added =
        !strcmp(way, "cuLinkAddFile")
            ? !cuLinkAddFile_v2(linker, INPUT_PTX, path, 0, NULL, NULL)
            : read_file() && !cuLinkAddData_v2(linker, INPUT_PTX, bytes, size, path, 0, NULL, NULL);
    return is_added && !cuLinkComplete(linker, &image, &size) && !cuModuleLoadData(module, image);
}

static bool run_by_driver(unsigned *result) {
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr word;
    return !cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context) &&
           load(&module) && !cuModuleGetFunction(&kernel, module, "k") &&
           !cuMemAlloc_v2(&word, sizeof *result) && !cuMemsetD32_v2(word, 0, 1) &&
           !cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&word}, NULL) &&
           !cuMemcpyDtoH_v2(result, word, sizeof *result);
}

static bool run_in(struct heddle_context *context, unsigned *result) {
    struct heddle_module *module;
    struct heddle_kernel *kernel;
    struct heddle_buffer *buffer;
    if (heddle_module_load(context, path, bytes, size, &module) ||
        heddle_module_find_kernel(module, "k", &kernel) ||
        heddle_buffer_create(context, "word", sizeof *result, 0, &buffer))
        return false;
    unsigned *word = heddle_buffer_data(buffer);
    struct heddle_launch launch = {sizeof launch, .grid = {.x = 1}, .block = {.x = 1},
                                   .arguments = &(struct heddle_argument)HEDDLE_ARGUMENT(POINTER, word),
                                   .argument_count = 1};
    if (heddle_kernel_launch(kernel, &launch)) return false;
    *result = *word;
    return true;
}

static bool run_by_library(unsigned *result) {
    struct heddle_context *context = read_file() ? heddle_context_create() : NULL;
    bool ran = context && run_in(context, result);
    if (context && !ran) fprintf(stderr, "%s\n", heddle_context_error(context));
    heddle_context_destroy(context);
    return ran;
}

static void *run(void *result) {
    return (strcmp(way, "heddle.h") == 0 ? run_by_library : run_by_driver)(result) ? result : NULL;
}

int main(int argc, char **argv) {
    if (argc != 3) return WRONG_USAGE;
    way = argv[1];
    path = argv[2];
    pthread_attr_t attributes;
    pthread_t thread;
    unsigned result = 0;
    void *ran = NULL;
    if (pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, STACK_BYTES) ||
        pthread_create(&thread, &attributes, run, &result) || pthread_join(thread, &ran))
        return WRONG_USAGE;
    if (!ran) return EXIT_FAILURE;
    printf("word = %u\n", result);
    return EXIT_SUCCESS;
}
