#include "tests/fuzz/fuzz.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SEEDS = 1024, MOST_FILE_BYTES = 1 << 16 };

static struct fuzz_seed seeds[MOST_SEEDS];
static size_t seed_count;

size_t fuzz_seed_count(void) {
    return seed_count;
}

struct fuzz_seed fuzz_seed_at(size_t index) {
    return seeds[index];
}

static const char *in_checkout(const char *path) {
    static char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s%s", *path == '/' ? "" : SOURCE_ROOT "/", path);
    return whole;
}

struct fuzz_seed fuzz_read(const char *path) {
    static char bytes[MOST_FILE_BYTES];
    FILE *file = fopen(in_checkout(path), "r");
    if (!file) fuzz_fail("cannot read %s", path);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    FUZZ_REQUIRE(feof(file));
    fclose(file);
    return (struct fuzz_seed){fuzz_copy(bytes, size), size};
}

void fuzz_sow(const void *bytes, size_t size) {
    FUZZ_REQUIRE(seed_count < MOST_SEEDS && size <= FUZZ_MOST_BYTES);
    seeds[seed_count++] = (struct fuzz_seed){fuzz_copy(bytes, size), size};
}

static size_t sow_matches(const char *pattern) {
    glob_t found = {0};
    size_t count = glob(in_checkout(pattern), 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    for (size_t index = 0; index < count; index++) {
        struct fuzz_seed file = fuzz_read(found.gl_pathv[index]);
        fuzz_sow(file.bytes, file.size);
        free(file.bytes);
    }
    globfree(&found);
    return count;
}

void fuzz_sow_files(const char *pattern) {
    if (!sow_matches(pattern)) fuzz_fail("no file matches %s", pattern);
}

void fuzz_sow_pieces(const char *path, const char *separator) {
    struct fuzz_seed file = fuzz_read(path);
    for (const char *piece = file.bytes; *piece;) {
        const char *end = strstr(piece, separator);
        size_t size = end ? (size_t)(end - piece) : strlen(piece);
        fuzz_sow(piece, size);
        piece += size + (end ? strlen(separator) : 0);
    }
    free(file.bytes);
}

void fuzz_sow_regressions(const struct fuzz_target *target) {
    char pattern[NAME_MAX];
    snprintf(pattern, sizeof pattern, "tests/fuzz/regressions/%s-*", target->name);
    sow_matches(pattern);
}
