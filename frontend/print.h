// IR back to PTX text. Parsing what these print, and printing it again, gives the same text.
#pragma once

#include "frontend/ir.h"

#include <stdio.h>

// Not for a linked module, whose names may repeat.
void ptx_print_module(FILE *out, const struct ptx_module *module);
// With its guard and semicolon, without indentation or a newline.
void ptx_print_instruction(FILE *out, const struct ptx_function *function,
                           const struct ptx_instruction *instruction);
