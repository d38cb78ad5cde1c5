// PTX text to a verified module. A text in several parts (parts.h) is linked.
#pragma once

#include "frontend/ir.h"

// Copies the source. Returns NULL, with the reasons in `diagnostics`, unless the text is valid PTX.
// The caller owns the module.
struct ptx_module *ptx_parse(const struct ptx_source *source, struct ptx_diagnostics *diagnostics);
void ptx_module_free(struct ptx_module *module);
