// The index behind ptx_find_function and ptx_find_variable. It lives in the module's arena.
#pragma once

#include "frontend/ir.h"

// To be called once the module has all its functions and variables.
void ptx_index_names(struct ptx_module *module);
