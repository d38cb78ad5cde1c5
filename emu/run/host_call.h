// The interpreter's side of a call to the host.
#pragma once

#include "emu/run/state.h"

// Calls the operation's host function for each active lane, and writes the WIDE `result`. False after a
// fault.
bool emu_call_host(struct emu_gang *gang, const struct emu_op *op, struct emu_register *result);
// False after a fault.
bool emu_apply_host_store(struct emu_gang *gang, const struct emu_op *op, const struct emu_host_store *store);
