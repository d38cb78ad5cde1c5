// Runs conformance cases on any implementation of CUDA's driver API. See docs/conformance.md.
#include "tests/conformance/runner/ptx.h"
#include "tests/conformance/runner/run.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { STATUS_FAILED = 1, STATUS_UNUSABLE = 2 };

static const char usage[] = "usage: conformance [OPTIONS] FILE...\n"
                            "  --driver LIBRARY  the library to grade (default: libcuda.so.1)\n"
                            "  --only TEXT       run the cases whose titles contain TEXT\n"
                            "  --any-target      run the cases for later devices too\n"
                            "  --record FILE     write what the device returned\n"
                            "  --digests FILE    write a hash of each case's results, to compare runs by\n"
                            "  --ptx             print each case's module, and run nothing\n";

struct suite {
    struct driver driver;
    const char *only;
    FILE *record, *digests;
    bool any_target, prints_ptx;
    unsigned passed, failed, skipped;
};

// Code for a target such as sm_90a runs on that architecture alone.
static bool device_has(const struct driver *driver, const char *target) {
    char *suffix;
    unsigned long needed = strtoul(target + strlen("sm_"), &suffix, 10);
    return *suffix ? driver->target == needed : driver->target >= needed;
}

static void skip(struct suite *suite, const struct test_case *test, const char *what, const char *which) {
    printf("SKIP %s:%u: %s: needs %s %s\n", test->path, test->line, test->title, what, which);
    suite->skipped++;
}

static void load_and_run(struct suite *suite, const struct test_case *test, const char *ptx) {
    struct run run = {.driver = &suite->driver, .test = test, .record = suite->record};
    char log[2048] = "";
    int options[] = {ABI_JIT_ERROR_LOG_BUFFER, ABI_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *settings[] = {log, (void *)sizeof log};
    int error =
        DRIVER_CALL(run.driver, cuModuleLoadDataEx, &run.module, ptx, COUNT_OF(options), options, settings);
    if (error == ABI_ERROR_UNSUPPORTED_PTX_VERSION) {
        skip(suite, test, "a driver for PTX", test->version ? test->version : "of a later version");
        return;
    }
    if (run.record) fprintf(run.record, "%s\n", test->title);
    if (!run_succeeded(&run, "cuModuleLoadDataEx", error))
        puts(log);
    else if (RUN_CALL(&run, cuModuleGetFunction, &run.kernel, run.module,
                      test->entry ? test->entry : PTX_ENTRY))
        (test->is_instruction ? run_instruction : run_kernel)(&run);
    if (!run.spoilt) RUN_CALL(&run, cuModuleUnload, run.module);
    if (suite->digests)
        fprintf(suite->digests, "%016" PRIx64 " %s:%u: %s\n", run.digest, test->path, test->line,
                test->title);
    ++*(run.failures ? &suite->failed : &suite->passed);
    if (run.spoilt && !driver_restart(run.driver)) exit(STATUS_UNUSABLE);
}

static void visit(const struct test_case *test, void *data) {
    struct suite *suite = data;
    if (!strstr(test->title, suite->only)) return;
    char *ptx = ptx_of_case(test);
    if (suite->prints_ptx)
        printf("// case %s:%u: %s\n%s", test->path, test->line, test->title, ptx);
    else if (suite->any_target || device_has(&suite->driver, test->target))
        load_and_run(suite, test, ptx);
    else
        skip(suite, test, "a device with", test->target);
    free(ptx);
}

static FILE *create(const char *path) {
    FILE *file = fopen(path, "w");
    if (file) return file;
    perror(path);
    exit(STATUS_UNUSABLE);
}

static bool finish_file(FILE *file) {
    if (!file || fclose(file) == 0) return true;
    perror("cannot write the results");
    return false;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"driver", required_argument, NULL, 'd'},
        {"only", required_argument, NULL, 'o'},
        {"record", required_argument, NULL, 'r'},
        {"digests", required_argument, NULL, 'h'},
        {"any-target", no_argument, NULL, 'a'},
        {"ptx", no_argument, NULL, 'p'},
        {0},
    };
    struct suite suite = {.only = ""};
    const char *library = "libcuda.so.1", *record = NULL, *digests = NULL;
    int option;
    while ((option = getopt_long(argc, argv, "", options, NULL)) != -1 && option != '?') {
        if (option == 'd') library = optarg;
        if (option == 'o') suite.only = optarg;
        if (option == 'r') record = optarg;
        if (option == 'h') digests = optarg;
        if (option == 'a') suite.any_target = true;
        if (option == 'p') suite.prints_ptx = true;
    }
    if (option == '?' || optind == argc) {
        fputs(usage, stderr);
        return STATUS_UNUSABLE;
    }
    if (!suite.prints_ptx) {
        setvbuf(stdout, NULL, _IOLBF, 0);
        if (!driver_open(&suite.driver, library)) return STATUS_UNUSABLE;
    }
    if (record) suite.record = create(record);
    if (digests) suite.digests = create(digests);
    if (suite.record) fprintf(suite.record, "# %s, sm_%u\n", suite.driver.name, suite.driver.target);
    for (int i = optind; i < argc; i++)
        cases_read(argv[i], visit, &suite);
    driver_close(&suite.driver);
    bool written = finish_file(suite.record);
    if (!finish_file(suite.digests) || !written) return STATUS_UNUSABLE;
    if (suite.prints_ptx) return EXIT_SUCCESS;
    printf("%s: %u passed, %u failed, %u skipped\n", suite.driver.name, suite.passed, suite.failed,
           suite.skipped);
    return suite.failed || !(suite.passed + suite.skipped) ? STATUS_FAILED : EXIT_SUCCESS;
}
