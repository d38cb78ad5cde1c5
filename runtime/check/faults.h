// Turns the fault that ended a launch into a finding.
#pragma once

#include "emu/check/finding.h"

// False when the host has no memory for that.
bool check_report_fault(struct emu_trails *trails, struct emu_finding_sink sink,
                        const struct emu_launch_event *launch, const struct emu_fault *fault, bool has_peers);
