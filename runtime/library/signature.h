// What a kernel takes, from its PTX and its C++ name together. The caller owns a signature, which points into
// the kernel's module.
#pragma once

#include "frontend/ir.h"
#include "runtime/include/heddle.h"

struct library_parameter {
    struct heddle_parameter shown;
    bool from_source; // its type is the C++ one, so an integer is known not to be a pointer
};

struct library_signature {
    char *text;
    struct library_parameter *parameters;
    size_t count;
};

// False when the host has no memory. The signature must be freed either way.
bool library_signature_create(struct library_signature *signature, const struct ptx_function *kernel);
void library_signature_free(struct library_signature *signature);

// Only the text, which the caller frees; NULL without memory.
char *library_signature_text(const struct ptx_function *kernel);

bool library_parameter_accepts(const struct library_parameter *parameter, enum heddle_type type, size_t size);
