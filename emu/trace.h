// An observer that prints every instruction that each warp runs, and the addresses that it touches.
#pragma once

#include "emu/observer.h"

#include <stdio.h>

// The caller keeps `out` open while the observer is in use. It is flushed at the end of each launch.
struct emu_observer emu_trace_observer(FILE *out);
