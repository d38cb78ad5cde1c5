// The PTX module of a case. The runner's own instructions are on lines that start with a tab.
//
// The kernel of a one-instruction case runs one job in each block, in every one of the block's warps. A job
// is a header and a job_column for each column; a warp's results are 32 words of 64 bits for each column.
#pragma once

#include "tests/conformance/runner/cases.h"

#define PTX_ENTRY "conformance"

enum { LANES = 32, JOB_SCRATCH_SIZE = 4096, MOST_IMMEDIATE_ROWS = 6 };

// The copies of the instruction in the kernel. Each from SECTION_IMMEDIATE on has one row's inputs in its
// text.
enum section { SECTION_FULL, SECTION_BRANCH, SECTION_GUARD, SECTION_IMMEDIATE };

struct job_header {
    uint32_t section, mask;
};

// A lane's register starts as values[lane * stride / 8] + lane * step. A stride of 0 lets an emulator see
// that the warp has one value, or one that counts up by lane.
struct job_column {
    uint64_t stride, step, values[LANES];
};

size_t ptx_job_size(const struct test_case *test);
bool ptx_column_has_step(const struct test_case *test, const struct case_column *column);
unsigned ptx_warp_count(const struct test_case *test);
unsigned ptx_immediate_count(const struct test_case *test);
size_t ptx_immediate_row(const struct test_case *test, unsigned number);

// The caller frees the text.
char *ptx_of_case(const struct test_case *test);
