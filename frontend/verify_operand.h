// Checks one operand against one rule, and sets its type. Private to the verifier.
#pragma once

#include "frontend/forms.h"

enum { PTX_FAULT_SIZE = 300 };

struct ptx_operand_check {
    struct ptx_module *module;
    const struct ptx_function *function;
    const struct ptx_mnemonic *mnemonic;

    // After a failure: where, and if `explain` is set, what follows "operand 2 of 'add.s32' ".
    bool explain;
    uint16_t distance; // of the operand or item at fault
    char fault[PTX_FAULT_SIZE];
};

// May be tried with one rule after another, as no rule's changes to the operand mislead the next.
bool ptx_check_operand(struct ptx_operand_check *check, struct ptx_operand *operand,
                       const struct ptx_rule *rule);
// Records a failure, and returns false.
bool ptx_refuse_operand(struct ptx_operand_check *check, const struct ptx_operand *operand,
                        const char *format, ...) __attribute__((format(printf, 3, 4)));
