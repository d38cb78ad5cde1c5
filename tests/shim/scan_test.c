// The scanner, on a made-up object with the runtime's shape. tests/e2e/reach.py gives it real ones.
#include "libcuda_shim/redirect/scan.h"
#include "tests/shim/made_up_runtime.h"
#include "tests/support/unit.h"

#include <stdlib.h>
#include <string.h>

struct finding {
    bool is_found, is_refused;
    size_t count;
};

static struct finding scan_bytes(const void *bytes, size_t size) {
    struct redirect_image image = {{{0, size, bytes, true}}, 1, BIAS, offsetof(struct object, index)};
    struct redirect_scan scan = {0};
    struct finding finding = {redirect_scan_next(&scan, &image), scan.obstacle != NULL, scan.functions.count};
    free(scan.functions.items);
    return finding;
}

static struct finding scan_and_free(struct object *object) {
    struct finding finding = scan_bytes(object, sizeof *object);
    free(object);
    return finding;
}

START_TEST(a_function_beside_the_api_that_only_uses_a_name_is_left_out) {
    struct object *object = make_object();
    branch(object, FIRST_API + API_COUNT, 0xE8, OTHER);
    use_name(object, FIRST_API + API_COUNT, "cudaMalloc", false);
    ck_assert_uint_eq(scan_and_free(object).count, API_COUNT + HOOK_COUNT);
}

// As a library of bindings has: hundreds of functions that call one helper and use the API's names.
START_TEST(a_row_of_wrappers_is_no_runtime) {
    struct object *object = make_object();
    branch(object, FIRST_HOOK + 8, 0xE8, OTHER);
    ck_assert(!scan_and_free(object).is_found);
}

START_TEST(a_runtime_of_another_shape_is_refused_whole) {
    struct object *object = make_object();
    if (_i == 0) object->records[FIRST_HOOK + 4][3] = 56;
    if (_i == 1) branch(object, FIRST_HOOK + 1, 0xE8, OTHER);
    if (_i == 2) branch(object, FIRST_HOOK + 12, 0xE9, FIRST_API + 1);
    if (_i == 3) use_name(object, FIRST_API + 5, "unnamed", false);
    if (_i == 4) use_name(object, FIRST_API + 5, "cudaCall6", false);
    struct finding finding = scan_and_free(object);
    ck_assert(finding.is_found && finding.is_refused && finding.count == 0);
}

// The sanitizers see any read outside the image.
START_TEST(damaged_images_are_read_within_their_bounds) {
    struct object *object = make_object();
    size_t tables = offsetof(struct object, pointers), spoilt = 0;
    for (size_t at = tables; at < sizeof *object; at += 37) {
        ((uint8_t *)object)[at] ^= 0x81;
        spoilt += scan_bytes(object, sizeof *object).count != API_COUNT + HOOK_COUNT;
        ((uint8_t *)object)[at] ^= 0x81;
        void *cut = memcpy(malloc(at), object, at);
        ck_assert(at > sizeof *object - 8 || !scan_bytes(cut, at).is_found);
        free(cut);
    }
    ck_assert_uint_gt(spoilt, 0);
    free(object);
}

void unit_tests(TCase *tests) {
    tcase_add_test(tests, a_function_beside_the_api_that_only_uses_a_name_is_left_out);
    tcase_add_test(tests, a_row_of_wrappers_is_no_runtime);
    tcase_add_loop_test(tests, a_runtime_of_another_shape_is_refused_whole, 0, 5);
    tcase_add_test(tests, damaged_images_are_read_within_their_bounds);
}
