#include "emu/ops/handler.h"

#undef EMU_CUSTOM

emu_handler *const EMU_PER_VARIANT(emu_handlers)[EMU_OPCODE_COUNT] = {
#define EMU_OPERATION(name, result, traits) [EMU_##name] = EMU_PER_VARIANT(emu_run_##name),
#include "emu/ops/all.def"
};
