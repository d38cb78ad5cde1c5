// How many threads the test's own process has.
#pragma once

#include "tests/support/unit.h"

#include <dirent.h>

static inline int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(tasks);
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    closedir(tasks);
#ifdef __SANITIZE_THREAD__
    count--; // the sanitizer's own
#endif
    return count;
}
