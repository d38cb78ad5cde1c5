// What the floating-point families share.
#pragma once

#include "emu/lower/lowering.h"
#include "emu/ops/small_float.h"

// EMU_NEAREST_EVEN when the instruction names no mode.
enum emu_rounding emu_take_rounding(struct emu_lowering *lowering);
// Makes the step just added, which gave `result`, round that way. Returns the result.
emu_value emu_rounded(struct emu_lowering *lowering, enum emu_rounding rounding, emu_value result);

// The lower or upper .f16 or .bf16 of a value, as an f32; and back, to nearest.
emu_value emu_widen_half(struct emu_lowering *lowering, enum ptx_type type, emu_value halves, unsigned index);
emu_value emu_narrow_to_half(struct emu_lowering *lowering, enum ptx_type type, emu_value single);

// min or max of f32 values, with whichever of .NaN and .abs the instruction has.
emu_value emu_extreme_f32(struct emu_lowering *lowering, emu_value a, emu_value b, bool flushes);
// Applies .relu and .sat, if the instruction has them, to an f32.
emu_value emu_clamp_f32(struct emu_lowering *lowering, emu_value value);
