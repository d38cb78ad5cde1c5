// What lowering tells the operations on textures and surfaces.
#pragma once

#include <stdint.h>

// Where their sources are. One that the instruction lacks is 0, or is left off the end.
enum {
    EMU_IMAGE_HANDLE,
    EMU_IMAGE_LAYER,
    EMU_IMAGE_COORDINATES,
    EMU_SURFACE_VALUES = EMU_IMAGE_COORDINATES + 3,
    EMU_TEXTURE_OFFSETS = EMU_IMAGE_COORDINATES + 3,
    EMU_TEXTURE_LEVEL = EMU_TEXTURE_OFFSETS + 3, // or three partial derivatives by x, and three by y
    EMU_IMAGE_SOURCES = EMU_TEXTURE_LEVEL + 6,
};

enum emu_level_choice { EMU_BASE_LEVEL, EMU_GIVEN_LEVEL, EMU_LEVEL_BY_GRADIENT };
enum emu_edge { EMU_EDGE_TRAP, EMU_EDGE_CLAMP, EMU_EDGE_ZERO };
enum emu_reduction { EMU_REDUCE_ADD, EMU_REDUCE_MIN, EMU_REDUCE_MAX, EMU_REDUCE_AND, EMU_REDUCE_OR };

enum emu_image_query {
    EMU_QUERY_WIDTH,
    EMU_QUERY_HEIGHT,
    EMU_QUERY_DEPTH,
    EMU_QUERY_ADDRESS_MODE_0,
    EMU_QUERY_ADDRESS_MODE_1,
    EMU_QUERY_ADDRESS_MODE_2,
    EMU_QUERY_CHANNEL_TYPE,
    EMU_QUERY_CHANNEL_ORDER,
    EMU_QUERY_LAYERS,
    EMU_QUERY_LEVELS,
    EMU_QUERY_NORMALIZED,
    EMU_QUERY_FILTER,
    EMU_QUERY_SAMPLES,
    EMU_QUERY_LAYOUT,
};

union emu_image_argument {
    struct {
        uint32_t range;          // remembers the allocation that the operation last touched
        unsigned is_surface : 1; // the kind of handle that it takes
        unsigned dimensions : 2; // coordinates, the layer aside
        unsigned is_layered : 1, is_cube : 1;
        unsigned query : 4; // enum emu_image_query

        unsigned has_integers : 1; // for coordinates and level
        unsigned has_offsets : 1;
        unsigned level_choice : 2; // enum emu_level_choice
        unsigned channel : 2;      // the one to gather

        unsigned element : 4, count : 3; // a surface access is `count` elements of `element` bytes
        unsigned by_sample : 1;          // x counts samples rather than bytes
        unsigned edge : 2;               // enum emu_edge
        unsigned reduction : 3;          // enum emu_reduction
        unsigned is_signed : 1;
    };
    uint64_t bits;
};

_Static_assert(sizeof(union emu_image_argument) == sizeof(uint64_t), "it travels as an operation's number");
