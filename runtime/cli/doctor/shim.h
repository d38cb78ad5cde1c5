// The doctor's questions about CUDA's ABI, of which the runtime knows nothing. libcuda_shim/doctor.c answers
// them, and is linked into the `heddle` program.
#pragma once

#include "runtime/cli/doctor/file.h"

struct gpgpu_context;
struct shim_core;

enum doctor_origin {
    DOCTOR_ORDINARY, // to be examined
    DOCTOR_VENDOR,   // NVIDIA's: it must be there, but its insides do not matter
    DOCTOR_REPLACED, // CUDA's runtime or driver
};

// Opens the core library that lies beside the preload's files, for good. NULL after a message.
const struct shim_core *doctor_shim_open(const char *preload);

// Goes by a needed library's file name, and reports a closed one.
enum doctor_origin doctor_shim_judge_library(struct doctor_report *report, const char *name);

// Reports how one of the files reaches CUDA, with which toolkit, and the calls in it that Heddle refuses.
void doctor_shim_examine(struct doctor_report *report, const struct shim_core *core,
                         const struct doctor_files *files, const struct doctor_file *file);

// How many of the context's devices the environment lets a program see.
unsigned doctor_shim_visible_devices(struct gpgpu_context *context);
