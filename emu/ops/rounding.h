// The host's rounding mode, for the operations that round other than to nearest.
#pragma once

#include "emu/run/mask.h"

#include <fenv.h>

// On x86-64 a launch saves only the SSE unit's state, and fesetround would also change the x87 unit's.
EMU_INLINE void set_rounding(int mode) {
#ifdef __x86_64__
    _MM_SET_ROUNDING_MODE((unsigned)mode << 3);
#else
    fesetround(mode);
#endif
}
