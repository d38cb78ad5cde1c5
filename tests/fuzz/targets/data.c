// The data files of `heddle launch`. Whatever is read must be written and read back as the same numbers.
//
// An input's first letter chooses the type, and its second is the length of a row, if that is given.
#include "runtime/cli/launch/compare.h"
#include "runtime/cli/launch/npy.h"
#include "runtime/cli/launch/text.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { PREFIX_SIZE = 2, TYPE_COUNT = HEDDLE_F64 - HEDDLE_S8 + 1 };

static void sow_npy(enum heddle_type type) {
    uint8_t bytes[6 * sizeof(double)] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    struct fuzz_seed seed;
    FILE *out = open_memstream(&seed.bytes, &seed.size);
    fprintf(out, "%c0", 'a' + type - HEDDLE_S8);
    cli_npy_write(out, &(struct cli_array){type, {2, {2, 3}}, bytes});
    fclose(out);
    fuzz_sow(seed.bytes, seed.size);
    free(seed.bytes);
}

static void sow(void) {
    static const char utf16[] = "k0\xff\xfe"
                                "1\0,\0\x12\x22"
                                "2\0\r\0\n\0";
    static const char marked[] = "e2\xef\xbb\xbfx,y\r\n1,2\r\n\r\n3,4\r\0";
    static const char fortran[] =
        "l0\x93NUMPY\2\0\x39\0\0\0{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2)}\n"
        "\0\1\0\2\0\3\0\4";
    fuzz_sow(utf16, sizeof utf16 - 1);
    fuzz_sow(marked, sizeof marked - 1);
    fuzz_sow(fortran, sizeof fortran - 1);
    fuzz_sow_pieces("tests/fuzz/seeds/data.txt", "\n\n");
    for (enum heddle_type type = HEDDLE_S8; type <= HEDDLE_F64; type++)
        sow_npy(type);
}

static bool read_any(const uint8_t *bytes, size_t size, struct cli_array *array) {
    return (cli_is_npy(bytes, size) ? cli_npy_read : cli_text_read)("fuzz", bytes, size, array);
}

static void check_writing(const struct cli_array *array, bool as_npy) {
    struct fuzz_seed file;
    FILE *out = open_memstream(&file.bytes, &file.size);
    if (as_npy)
        cli_npy_write(out, array);
    else
        cli_text_write(out, array, array->shape.sizes[array->shape.rank - 1], "", ' ');
    fclose(out);
    struct cli_array again = {array->type, array->shape, NULL};
    FUZZ_REQUIRE(read_any((const uint8_t *)file.bytes, file.size, &again));
    FUZZ_REQUIRE(cli_shapes_agree(&array->shape, &again.shape));
    FUZZ_REQUIRE(cli_compare("fuzz", array, &again, (struct cli_tolerance){0}));
    free(again.bytes);
    free(file.bytes);
}

static bool run(const uint8_t *bytes, size_t size) {
    if (size < PREFIX_SIZE) return false;
    struct cli_array array = {.type = HEDDLE_S8 + (uint8_t)(bytes[0] - 'a') % TYPE_COUNT};
    size_t columns = bytes[1] % 8;
    if (columns) array.shape = (struct cli_shape){2, {2, columns}};
    bool is_read = read_any(bytes + PREFIX_SIZE, size - PREFIX_SIZE, &array) && cli_shape_count(&array.shape);
    if (is_read) check_writing(&array, size % 2);
    free(array.bytes);
    return is_read;
}

const struct fuzz_target fuzz_data = {"data", sow, fuzz_mutate_text, run, .quick_rounds = 3000};
