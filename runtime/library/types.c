#include "runtime/library/types.h"

#include <string.h>

static const enum ptx_type ptx_types[LIBRARY_TYPE_COUNT] = {
    [HEDDLE_POINTER] = PTX_U64, [HEDDLE_S8] = PTX_S8,   [HEDDLE_U8] = PTX_U8,     [HEDDLE_S16] = PTX_S16,
    [HEDDLE_U16] = PTX_U16,     [HEDDLE_S32] = PTX_S32, [HEDDLE_U32] = PTX_U32,   [HEDDLE_S64] = PTX_S64,
    [HEDDLE_U64] = PTX_U64,     [HEDDLE_F16] = PTX_F16, [HEDDLE_BF16] = PTX_BF16, [HEDDLE_F32] = PTX_F32,
    [HEDDLE_F64] = PTX_F64,
};

const char *library_type_name(enum heddle_type type) {
    return type == HEDDLE_BYTES     ? "bytes"
           : type == HEDDLE_POINTER ? "pointer"
                                    : ptx_type_name(ptx_types[type]);
}

size_t library_type_size(enum heddle_type type) {
    return type == HEDDLE_BYTES ? 0 : ptx_type_bits(ptx_types[type]) / 8;
}

enum ptx_type library_type_in_ptx(enum heddle_type type) {
    return ptx_types[type];
}

enum heddle_type library_type_named(const char *name, size_t length) {
    for (enum heddle_type type = HEDDLE_S8; type <= HEDDLE_F64; type++) {
        const char *spelling = library_type_name(type);
        if (strlen(spelling) == length && memcmp(spelling + 1, name + 1, length - 1) == 0 &&
            spelling[0] == (name[0] == 'i' ? 's' : name[0]))
            return type;
    }
    return HEDDLE_BYTES;
}

enum heddle_type library_type_from_ptx(enum ptx_type type) {
    for (enum heddle_type found = HEDDLE_S8; found <= HEDDLE_F64; found++)
        if (ptx_types[found] == type) return found;
    return HEDDLE_BYTES;
}

bool library_type_is_signed_integer(enum heddle_type type) {
    return library_type_is_integer(type) && ptx_type_class(ptx_types[type]) == PTX_CLASS_SIGNED;
}

enum heddle_type library_type_with_sign(enum heddle_type type) {
    return library_type_is_signed_integer(type) ? type : type - 1;
}

bool library_types_agree(enum heddle_type a, enum heddle_type b) {
    return a == b || (library_type_is_integer(a) && library_type_is_integer(b) &&
                      library_type_size(a) == library_type_size(b));
}
