// The doctor's look at a file's device code.
#pragma once

#include "runtime/cli/doctor/file.h"

// The lowest target for which every module of the file has PTX; 0 without any.
unsigned doctor_needed_target(const struct doctor_file *file);

// Reports the modules that cannot load and the kernels that cannot run on that device, and counts the rest.
void doctor_examine_modules(struct doctor_report *report, const struct doctor_file *file, unsigned device);
