// Runs a one-instruction case: its rows are dealt to warps in every way that an emulator may treat apart.
#include "tests/conformance/runner/ptx.h"
#include "tests/conformance/runner/run.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_SINGLE_ROWS = 48 };

enum sources {
    SOURCES_VARYING, // a row for each lane
    SOURCES_COPIED,  // one row, loaded by each lane from a place of its own
    SOURCES_UNIFORM, // one row, loaded from one place
    SOURCES_MIXED,   // one row, with some columns of each of those two kinds
    SOURCES_STEPPED, // integers count up by lane, and one lane has the row
};

struct job {
    struct job_header header;
    enum sources sources;
    size_t row;
};

struct plan {
    struct job *jobs;
    size_t count;
};

static const uint32_t masks[] = {0x9D2C5687, 0x0000FFFF, 0xAAAAAAAA, 0x80000001,
                                 0xFFFFFFFF, 0x7FFFFFFE, 0x00FF0F00};

static void add(struct plan *plan, unsigned section, uint32_t mask, enum sources sources, size_t row) {
    bool is_masked =
        section == SECTION_BRANCH || (section >= SECTION_GUARD && section % 2 == SECTION_GUARD % 2);
    plan->jobs[plan->count++] = (struct job){{section, is_masked ? mask : UINT32_MAX}, sources, row};
}

static unsigned stepped_lane(size_t row) {
    return row * 7 % LANES;
}

// The first jobs take the rows in order, under the full mask.
static struct plan plan_jobs(const struct test_case *test) {
    size_t rows = case_row_count(test), singles = rows < MOST_SINGLE_ROWS ? rows : MOST_SINGLE_ROWS;
    struct plan plan = {
        case_allocate(5 * (rows / LANES + 1) + 2 * singles + MOST_IMMEDIATE_ROWS + 1, sizeof(struct job)), 0};
    for (size_t row = 0; row < rows; row += LANES)
        add(&plan, SECTION_FULL, 0, SOURCES_VARYING, row);
    if (test->collective) return plan;
    for (size_t row = 0; row < rows; row += LANES) {
        for (unsigned section = SECTION_BRANCH; section <= SECTION_GUARD; section++) {
            add(&plan, section, masks[row / LANES % COUNT_OF(masks)], SOURCES_VARYING, row);
            add(&plan, section, ~masks[row / LANES % COUNT_OF(masks)], SOURCES_VARYING, row);
        }
    }
    add(&plan, SECTION_GUARD, 0, SOURCES_VARYING, 0);
    bool has_step = false;
    for (unsigned i = 0; i < test->column_count; i++)
        has_step |= ptx_column_has_step(test, &test->columns[i]);
    for (unsigned i = 0; i < singles; i++) {
        size_t row = i * rows / singles;
        uint32_t mask = masks[i % COUNT_OF(masks)];
        add(&plan, i % 3, mask, i % 4 == 3 ? SOURCES_MIXED : SOURCES_UNIFORM, row);
        if (has_step)
            add(&plan, i % 2 ? SECTION_FULL : i % 3, mask | 1U << stepped_lane(row), SOURCES_STEPPED, row);
    }
    for (unsigned i = 0; i < ptx_immediate_count(test); i++)
        add(&plan, SECTION_IMMEDIATE + i, masks[i], SOURCES_COPIED, ptx_immediate_row(test, i));
    return plan;
}

static const struct value *row_of(const struct test_case *test, const struct job *job, unsigned lane) {
    size_t row = job->row + (job->sources == SOURCES_VARYING ? lane : 0);
    return case_row(test, row < case_row_count(test) ? row : row % case_row_count(test));
}

// An output that is no input starts as noise, which a masked lane must keep.
static uint64_t initial_bits(const struct test_case *test, const struct job *job,
                             const struct case_column *column, unsigned lane) {
    if (column->input >= 0) return value_bits(column->type, &row_of(test, job, lane)[column->input]);
    uint64_t noise = (job->row + lane + 1) * 0x9E3779B97F4A7C15ULL;
    return noise >> (64 - column->type->bits * column->type->parts);
}

static void fill_column(const struct test_case *test, const struct job *job, unsigned index,
                        struct job_column *to) {
    static const int64_t steps[] = {1, -1, 4, 0, 0x08000001};
    const struct case_column *column = &test->columns[index];
    bool is_single =
        job->sources == SOURCES_MIXED ? (job->row / 4 + index) % 2 : job->sources >= SOURCES_UNIFORM;
    to->stride = is_single ? 0 : sizeof *to->values;
    for (unsigned lane = 0; lane < (is_single ? 1 : LANES); lane++)
        to->values[lane] = initial_bits(test, job, column, lane);
    if (job->sources != SOURCES_STEPPED || !ptx_column_has_step(test, column)) return;
    to->step = index && job->row % 3 ? 0 : steps[(job->row + index) % COUNT_OF(steps)];
    to->values[0] -= stepped_lane(job->row) * to->step;
}

static void print_place(const struct test_case *test, const struct job *job, unsigned lane) {
    static const char *const sections[] = {"full mask", "partial mask", "predicated", "immediate"};
    static const char *const sources[] = {"varying", "copied", "uniform", "partly uniform", "stepped"};
    unsigned section = job->header.section < SECTION_IMMEDIATE ? job->header.section : SECTION_IMMEDIATE;
    printf("%s, %s, lane %u%s:", sections[section], sources[job->sources], lane,
           job->header.mask >> lane & 1 ? "" : " (masked)");
    for (const struct case_column *column = test->columns; column < test->columns + test->column_count;
         column++) {
        if (column->input < 0) continue;
        printf(" %s=", column->name);
        value_print(stdout, column->type, &row_of(test, job, lane)[column->input]);
    }
}

static uint64_t result_bits(const struct case_column *column, uint64_t word) {
    return word & UINT64_MAX >> (64 - 8 * value_size(column->type));
}

static void check_column(struct run *run, const struct job *job, const struct case_column *column,
                         const struct job_column *initial, const uint64_t *results) {
    for (unsigned lane = 0; lane < LANES; lane++) {
        bool is_on = job->header.mask >> lane & 1;
        if (is_on && job->sources == SOURCES_STEPPED && lane != stepped_lane(job->row)) continue;
        struct value kept;
        const struct value *expected = &kept;
        if (is_on)
            expected = &row_of(run->test, job, lane)[column->output];
        else
            kept = value_exactly(column->type, initial->values[initial->stride ? lane : 0]);
        uint64_t bits = result_bits(column, results[lane]);
        if (run_accepts(run, column->type, expected, bits) || !run_fail(run)) continue;
        print_place(run->test, job, lane);
        printf(" -> %s", column->name);
        run_print_mismatch(column->type, expected, bits);
    }
}

static void record_rows(const struct run *run, const uint64_t *results) {
    const struct test_case *test = run->test;
    for (size_t row = 0; row < case_row_count(test); row++) {
        for (unsigned i = 0; i < test->column_count; i++) {
            const struct case_column *column = &test->columns[i];
            if (column->input >= 0)
                fprintf(run->record, " 0x%" PRIx64,
                        value_bits(column->type, &case_row(test, row)[column->input]));
        }
        fputs(" ->", run->record);
        for (unsigned i = 0; i < test->column_count; i++) {
            size_t warp = row / LANES * ptx_warp_count(test);
            uint64_t word = results[(warp * test->column_count + i) * LANES + row % LANES];
            const struct case_column *column = &test->columns[i];
            if (column->output >= 0)
                fprintf(run->record, " %s=0x%" PRIx64, column->name, result_bits(column, word));
        }
        fputc('\n', run->record);
    }
}

static bool reserve_workspace(struct run *run, size_t size) {
    struct driver *driver = run->driver;
    if (size <= driver->workspace_size) return true;
    if (driver->workspace && !RUN_CALL(run, cuMemFree_v2, driver->workspace)) return false;
    driver->workspace_size = 2 * size;
    return RUN_CALL(run, cuMemAlloc_v2, &driver->workspace, driver->workspace_size);
}

// The results follow the jobs, and are copied in with them so that none is left over from another case.
static bool launch(struct run *run, size_t count, uint8_t *memory, size_t jobs_size, size_t results_size) {
    size_t scratch_size = count * JOB_SCRATCH_SIZE;
    if (!reserve_workspace(run, scratch_size + jobs_size + results_size)) return false;
    uint64_t scratch = run->driver->workspace, jobs = scratch + scratch_size, results = jobs + jobs_size;
    void *arguments[] = {&jobs, &results, &scratch};
    return RUN_CALL(run, cuMemcpyHtoD_v2, jobs, memory, jobs_size + results_size) &&
           RUN_CALL(run, cuLaunchKernel, run->kernel, (unsigned)count, 1, 1, LANES, ptx_warp_count(run->test),
                    1, 0, 0, arguments, NULL) &&
           RUN_CALL(run, cuMemcpyDtoH_v2, memory + jobs_size, results, results_size);
}

static struct job_column *columns_of(const struct test_case *test, uint8_t *memory, size_t job) {
    return (struct job_column *)(memory + job * ptx_job_size(test) + sizeof(struct job_header));
}

void run_instruction(struct run *run) {
    const struct test_case *test = run->test;
    struct plan plan = plan_jobs(test);
    size_t jobs_size = plan.count * ptx_job_size(test);
    size_t warps = plan.count * ptx_warp_count(test);
    size_t results_size = warps * test->column_count * LANES * sizeof(uint64_t);
    uint8_t *memory = case_allocate(jobs_size + results_size, 1);
    for (size_t job = 0; job < plan.count; job++) {
        *(struct job_header *)(memory + job * ptx_job_size(test)) = plan.jobs[job].header;
        for (unsigned i = 0; i < test->column_count; i++)
            fill_column(test, &plan.jobs[job], i, &columns_of(test, memory, job)[i]);
    }
    if (launch(run, plan.count, memory, jobs_size, results_size)) {
        const uint64_t *results = (const uint64_t *)(memory + jobs_size);
        if (run->record) record_rows(run, results);
        for (size_t warp = 0; warp < warps; warp++) {
            size_t job = warp / ptx_warp_count(test);
            const struct job_column *initial = columns_of(test, memory, job);
            for (unsigned i = 0; i < test->column_count; i++, results += LANES)
                if (test->columns[i].output >= 0)
                    check_column(run, &plan.jobs[job], &test->columns[i], &initial[i], results);
        }
    }
    free(memory);
    free(plan.jobs);
}
