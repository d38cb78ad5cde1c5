// Writes instructions that fit the opcode table's rules, and the module around them.
#pragma once

#include "frontend/forms.h"

#include <stdio.h>

// `full` takes every optional part, and constants where they may stand. Prints one line.
void sample_print_instruction(FILE *out, unsigned form, uint64_t spelling, bool full);
// What goes before and after the instructions: a kernel with registers of every type.
void sample_print_start(FILE *out, const char *target);
void sample_print_end(FILE *out);
