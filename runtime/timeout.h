// Times work for --timeout, which is in seconds, and 0 for none. `tool` may be NULL.
#pragma once

#include "runtime/clock.h"
#include "runtime/scheduler.h"
#include "runtime/tool.h"

// In nanoseconds, by a clock that stands still while the debugger does.
static inline uint64_t gpgpu_running_time(const struct gpgpu_tool *tool) {
    uint64_t stopped = tool ? tool->stopped_time : 0;
    return gpgpu_nanoseconds() - stopped;
}

// Work that is part of timed work goes on with that time.
static inline void gpgpu_timeout_start(struct gpgpu_work *work, double timeout,
                                       const struct gpgpu_tool *tool) {
    if (timeout > 0 && !work->timed_from) work->timed_from = gpgpu_running_time(tool);
}

static inline bool gpgpu_timeout_has_passed(const struct gpgpu_work *work, double timeout,
                                            const struct gpgpu_tool *tool) {
    return timeout > 0 && (double)(gpgpu_running_time(tool) - work->timed_from) >= timeout * 1e9;
}
