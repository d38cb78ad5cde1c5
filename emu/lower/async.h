// What the lowering of asynchronous copies, mbarriers and clusters shares.
#pragma once

#include "emu/lower/addresses.h"

// The object is at a generic address. Returns it as it was.
emu_value emu_update_mbarrier(struct emu_lowering *lowering, struct emu_mbarrier_request request,
                              emu_value object, emu_value count);

// The shared or generic address that corresponds to `address` in the cluster's block of this rank.
emu_value emu_map_to_rank(struct emu_lowering *lowering, emu_value address, emu_value rank);
