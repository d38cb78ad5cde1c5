// The devices that CUDA_VISIBLE_DEVICES lets the program see, as a plain value.
//
// Devices are alike, so the program's device N is always the runtime's device N. Only what identifies one,
// its UUID and its place on the bus, follows its number in the machine.
#pragma once

#include "runtime/context.h"

enum { SHIM_UUID_SIZE = 16 };

struct shim_visible {
    unsigned count;
    bool has_repeat;                      // which leaves none
    unsigned numbers[GPGPU_MOST_DEVICES]; // in the machine
};

// Reads the variable. Says so when it leaves no device.
struct shim_visible shim_visible_choose(struct gpgpu_context *gpu);

void shim_visible_uuid(struct gpgpu_context *gpu, unsigned number, uint8_t uuid[SHIM_UUID_SIZE]);
