// One target under libFuzzer, which passes over options that start with two dashes.
//   guided --list                          the names of the targets
//   guided --target=NAME --sow=FOLDER      writes its seeds and regression cases there
//   guided --target=NAME FOLDER... | FILE  fuzzes a corpus, or runs one input
#include "tests/fuzz/fuzz.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
#pragma GCC visibility pop

static const struct fuzz_target *target;

// What follows the flag, or NULL.
static const char *option(char **arguments, const char *flag) {
    for (; *arguments; arguments++)
        if (strncmp(*arguments, flag, strlen(flag)) == 0) return *arguments + strlen(flag);
    return NULL;
}

static _Noreturn void list_targets(void) {
    for (const struct fuzz_target *const *each = fuzz_targets; *each; each++)
        puts((*each)->name);
    exit(EXIT_SUCCESS);
}

static _Noreturn void write_seeds(const char *folder) {
    for (size_t index = 0; index < fuzz_seed_count(); index++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/seed-%zu", folder, index);
        struct fuzz_seed seed = fuzz_seed_at(index);
        FILE *file = fopen(path, "w");
        if (!file || fwrite(seed.bytes, 1, seed.size, file) != seed.size || fclose(file))
            fuzz_fail("cannot write %s", path);
    }
    exit(EXIT_SUCCESS);
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count;
    if (option(*arguments, "--list")) list_targets();
    const char *name = option(*arguments, "--target="), *folder = option(*arguments, "--sow=");
    target = fuzz_target_named(name ? name : "");
    target->sow();
    fuzz_sow_regressions(target);
    if (folder) write_seeds(folder);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    target->run(bytes, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    struct fuzz_input input = {bytes, size, room, seed};
    target->mutate(&input);
    return input.size;
}

void fuzz_mutate_bytes(struct fuzz_input *input) {
    input->size = LLVMFuzzerMutate(input->bytes, input->size, input->room);
}
