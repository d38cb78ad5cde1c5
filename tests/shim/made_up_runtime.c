#include "tests/shim/made_up_runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void put_distance(void *place, const void *from, const void *to) {
    int32_t distance = (int32_t)((const char *)to - (const char *)from);
    memcpy(place, &distance, sizeof distance);
}

void branch(struct object *object, size_t function, uint8_t opcode, size_t target) {
    uint8_t *code = object->code[function];
    code[0] = opcode;
    put_distance(code + 1, code + 5, object->code[target]);
}

void use_name(struct object *object, size_t function, const char *name, bool through_pointer) {
    uint8_t *code = object->code[function] + 8;
    snprintf(object->names[function], sizeof *object->names, "%s", name);
    object->pointers[function] = BIAS + (uint64_t)(object->names[function] - (char *)object);
    memcpy(code, through_pointer ? (uint8_t[]){0x0F, 0x7E, 0x05} : (uint8_t[]){0x48, 0x8D, 0x05}, 3);
    put_distance(code + 3, code + 7,
                 through_pointer ? (void *)&object->pointers[function] : object->names[function]);
}

struct object *make_object(void) {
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
