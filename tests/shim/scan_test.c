// The scanner, on a made-up object with the runtime's shape. tests/e2e/reach.py gives it real ones.
#include "libcuda_shim/redirect/scan.h"
#include "tests/support/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOT = 256, API_COUNT = 300, STATE = 1, OTHER = 2, FIRST_HOOK = 10, FIRST_API = 40 };
enum { FUNCTIONS = FIRST_API + API_COUNT + 5, HOOK_COUNT = 15, BIAS = 0x7000000 };

// Addresses are offsets in this.
struct object {
    uint8_t code[FUNCTIONS][SLOT];
    char names[FUNCTIONS][32];
    uint64_t pointers[FUNCTIONS];
    uint32_t records[FUNCTIONS][4];
    uint32_t index[3 + 2 * FUNCTIONS];
};

static void put_distance(void *place, const void *from, const void *to) {
    int32_t distance = (int32_t)((const char *)to - (const char *)from);
    memcpy(place, &distance, sizeof distance);
}

static void branch(struct object *object, size_t function, uint8_t opcode, size_t target) {
    uint8_t *code = object->code[function];
    code[0] = opcode;
    put_distance(code + 1, code + 5, object->code[target]);
}

static void use_name(struct object *object, size_t function, const char *name, bool through_pointer) {
    uint8_t *code = object->code[function] + 8;
    snprintf(object->names[function], sizeof *object->names, "%s", name);
    object->pointers[function] = BIAS + (uint64_t)(object->names[function] - (char *)object);
    memcpy(code, through_pointer ? (uint8_t[]){0x0F, 0x7E, 0x05} : (uint8_t[]){0x48, 0x8D, 0x05}, 3);
    put_distance(code + 3, code + 7,
                 through_pointer ? (void *)&object->pointers[function] : object->names[function]);
}

static struct object *make_object(void) {
    struct object *object = calloc(1, sizeof *object);
    object->index[0] = 0x3B031B01;
    object->index[2] = FUNCTIONS;
    for (size_t i = 0; i < FUNCTIONS; i++) {
        put_distance(&object->index[3 + 2 * i], object->index, object->code[i]);
        put_distance(&object->index[4 + 2 * i], object->index, object->records[i]);
        put_distance(&object->records[i][2], &object->records[i][2], object->code[i]);
        object->records[i][3] = 32;
    }
    for (size_t i = 0; i < API_COUNT; i++) {
        char name[32];
        snprintf(name, sizeof name, "cudaCall%zu", i);
        branch(object, FIRST_API + i, 0xE8, STATE);
        use_name(object, FIRST_API + i,
                 i > 1 ? name
                 : i   ? "cudaLaunchKernel_ptsz"
                       : "cudaLaunchKernel",
                 i % 2);
    }
    static const uint32_t sizes[HOOK_COUNT] = {74,  43,  34,  55,  123, 123, 56, 105,
                                               215, 150, 162, 248, 5,   5,   74};
    for (size_t i = 0; i < HOOK_COUNT; i++) {
        object->records[FIRST_HOOK + i][3] = sizes[i];
        branch(object, FIRST_HOOK + i, 0xE8, i == 0 || i == 9 || i == 10 ? OTHER : STATE);
    }
    use_name(object, FIRST_HOOK + 8, "__cudaInitModule", false);
    branch(object, FIRST_HOOK + 12, 0xE9, FIRST_API);
    branch(object, FIRST_HOOK + 13, 0xE9, FIRST_API + 1);
    return object;
}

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
