// Loads a PTX file and launches each of its kernels once, on a word. Prints the CPU seconds that each of
// those two stages took, the growth of the peak resident memory in kB, and the word that the last kernel
// left.
#include <fcntl.h>
#include <heddle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

static double cpu_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

// getrusage would count the memory of the process that started this one.
static long peak_kilobytes(void) {
    static const char label[] = "VmHWM:";
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "re");
    if (!status) return 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, label, strlen(label)) == 0) peak = strtol(line + strlen(label), NULL, 10);
    fclose(status);
    return peak;
}

static enum heddle_status launch_all(struct heddle_module *module, unsigned *word) {
    struct heddle_launch launch = {sizeof launch, .grid = {.x = 1}, .block = {.x = 1},
                                   .arguments = &(struct heddle_argument)HEDDLE_ARGUMENT(POINTER, word),
                                   .argument_count = 1};
    enum heddle_status status = HEDDLE_OK;
    for (size_t index = 0; !status && heddle_module_kernel(module, index); index++) {
        *word = 0;
        status = heddle_kernel_launch(heddle_module_kernel(module, index), &launch);
    }
    return status;
}

static enum heddle_status measure(struct heddle_context *context, const char *text, size_t size) {
    struct heddle_buffer *buffer;
    struct heddle_module *module;
    enum heddle_status status = heddle_buffer_create(context, "word", sizeof(unsigned), 0, &buffer);
    if (status) return status;
    unsigned *word = heddle_buffer_data(buffer);
    long before = peak_kilobytes();
    double start = cpu_seconds();
    status = heddle_module_load(context, "shape", text, size, &module);
    double loaded = cpu_seconds();
    if (!status) status = launch_all(module, word);
    double launched = cpu_seconds();
    printf("%g %g %ld %u\n", loaded - start, launched - loaded, peak_kilobytes() - before, *word);
    return status;
}

int main(int argc, char **argv) {
    struct stat status;
    int file = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    const char *text = file >= 0 && fstat(file, &status) == 0
                           ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0)
                           : MAP_FAILED;
    struct heddle_context *context = text == MAP_FAILED ? NULL : heddle_context_create();
    if (!context) {
        fputs("usage: first_launch FILE.ptx\n", stderr);
        return EXIT_FAILURE;
    }
    enum heddle_status outcome = measure(context, text, status.st_size);
    if (outcome) fprintf(stderr, "%s\n", heddle_context_error(context));
    heddle_context_destroy(context);
    return outcome ? EXIT_FAILURE : EXIT_SUCCESS;
}
