// An object with the shape of a stripped static runtime, for the scanner to find.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

// The caller frees it.
struct object *make_object(void);

void put_distance(void *place, const void *from, const void *to);
// Makes the function start with a call or a jump.
void branch(struct object *object, size_t function, uint8_t opcode, size_t target);
void use_name(struct object *object, size_t function, const char *name, bool through_pointer);
