// Each lane's bit in a warp's mask. Compilers turn a loop over this table into vector code on any host, as
// they do not a loop that shifts by the lane.
#pragma once

#include "emu/shape.h"

#include <stdint.h>

#define EMU_FOUR_BITS(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
static const uint32_t emu_lane_bits[EMU_WARP_SIZE] = {EMU_FOUR_BITS(0),  EMU_FOUR_BITS(4),  EMU_FOUR_BITS(8),
                                                      EMU_FOUR_BITS(12), EMU_FOUR_BITS(16), EMU_FOUR_BITS(20),
                                                      EMU_FOUR_BITS(24), EMU_FOUR_BITS(28)};
#undef EMU_FOUR_BITS
