// The entry to a Check program. Each test file defines unit_tests(), and unit_main.c runs what it adds.
#pragma once

#include <check.h>

void unit_tests(TCase *tests);
