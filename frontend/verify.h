// Checks a function's instructions against the opcode table, and gives each its form and operand types.
//
// Private to the front end. It reports every fault that it finds, and allocates in the module's arena.
#pragma once

#include "frontend/forms.h"

// What the text says of an instruction that the IR does not keep.
struct ptx_written {
    const struct ptx_mnemonic *mnemonic;
    uint32_t end;       // the offset of its semicolon
    bool inexpressible; // it must become PTX_OP_UNKNOWN
};

// `written` has an item for each instruction.
void ptx_verify(struct ptx_module *module, const struct ptx_source *source, struct ptx_function *function,
                const struct ptx_written *written, struct ptx_diagnostics *diagnostics);
