// `heddle inspect`: what a file holds, and whether Heddle can run it.
#pragma once

// A command, as command.h describes them. Returns 0 when every kernel can run, 1 for invalid input, 2 for
// wrong usage, and 3 for valid input that uses something unsupported.
int heddle_inspect(int argc, char **argv);
