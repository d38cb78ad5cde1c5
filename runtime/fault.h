// What the program and the user are told when a kernel faults.
#pragma once

#include "emu/launch.h"
#include "runtime/message.h"
#include "runtime/status.h"

struct gpgpu_allocator;

enum gpgpu_status gpgpu_fault_status(const struct emu_fault *fault);

// Prints nothing for a failed assertion, which has printed CUDA's own line, but whose child the kernel is.
void gpgpu_fault_print(struct gpgpu_reporter reporter, const struct emu_fault *fault,
                       const struct emu_launch_event *launch, struct gpgpu_allocator *allocator);
