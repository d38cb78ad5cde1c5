// What the kernel and the dynamic loader would make of a program: whether it starts with Heddle preloaded,
// and with which libraries.
#pragma once

#include "runtime/cli/doctor/file.h"

// Reports what keeps a program or script from starting, or from taking the preload.
void doctor_check_start(struct doctor_report *report, const struct doctor_file *file);

// Adds the libraries that the first file needs, however indirectly, and reports those that are missing or
// closed. `preload` is heddle_preload_list's. The caller closes the files and frees the list.
void doctor_find_libraries(struct doctor_report *report, struct doctor_files *files, const char *preload);
