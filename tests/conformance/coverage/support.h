// Finds what Heddle supports, by writing an instruction for each spelling of a form and compiling it.
#pragma once

#include "frontend/forms.h"

// Whether all of a form's spellings need cases: those of arithmetic, logic, comparison and conversion do.
bool support_is_exhaustive(unsigned form);

// `instruction` lives until the call returns. It is NULL for a spelling that no target has.
typedef void support_visitor(const char *spelling, const struct ptx_instruction *instruction, bool supported,
                             void *data);
// Tries every spelling of an exhaustive or small form, and a scattered choice of another's.
void support_try_form(unsigned form, support_visitor *visit, void *data);

// Writes docs/ptx.md.
void support_print_document(void);
