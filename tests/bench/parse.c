// Prints the best time, in seconds, of three to parse and verify a PTX file.
#include "frontend/parse.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    struct stat status;
    int file = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    const char *text = file >= 0 && fstat(file, &status) == 0
                           ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0)
                           : MAP_FAILED;
    if (text == MAP_FAILED) {
        fputs("usage: parse FILE.ptx\n", stderr);
        return EXIT_FAILURE;
    }
    struct ptx_source source = {.name = argv[1], .text = text, .size = status.st_size};
    double best = INFINITY;
    for (int attempt = 0; attempt < 3; attempt++) {
        struct ptx_diagnostics diagnostics = {0};
        double start = now();
        struct ptx_module *module = ptx_parse(&source, &diagnostics);
        best = fmin(best, now() - start);
        if (!module) {
            fputs(diagnostics.text, stderr);
            return EXIT_FAILURE;
        }
        ptx_module_free(module);
    }
    printf("%g\n", best);
    return EXIT_SUCCESS;
}
