#include "runtime/cli/doctor/modules.h"

#include "frontend/container.h"
#include "frontend/parse.h"
#include "runtime/cli/trial.h"
#include "runtime/demangle.h"

#include <stdio.h>
#include <stdlib.h>

// For each file. One missing instruction can stop hundreds of a template's kernels.
enum { MOST_SHOWN = 5 };

struct survey {
    struct doctor_report *report;
    struct cli_trial trial;
    unsigned modules, kernels, runnable, problems;
    unsigned newest_version, highest_target; // of the PTX that would run
};

static bool raise_target(void *data, const struct ptx_image *image) {
    unsigned *needed = data, target = ptx_image_lowest_target(image);
    if (target > *needed) *needed = target;
    return true;
}

unsigned doctor_needed_target(const struct doctor_file *file) {
    unsigned needed = 0;
    struct ptx_diagnostics ignored = {0};
    ptx_visit_bytes(file->bytes, file->size, raise_target, &needed, &ignored);
    ptx_diagnostics_free(&ignored);
    return needed;
}

// Frees the diagnostics.
static void show(struct survey *survey, const char *advice, const char *subject,
                 struct ptx_diagnostics *diagnostics) {
    bool is_worst = diagnostics->status > survey->report->status;
    if (diagnostics->status != PTX_OK && (++survey->problems <= MOST_SHOWN || is_worst))
        doctor_diagnosed(survey->report, advice, subject, diagnostics);
    ptx_diagnostics_free(diagnostics);
}

static void judge_kernel(void *data, const struct ptx_function *kernel, bool can_run,
                         const struct emu_program *program, struct ptx_diagnostics *diagnostics) {
    struct survey *survey = data;
    survey->kernels++;
    survey->runnable += can_run;
    char subject[256], *name = can_run ? NULL : gpgpu_demangle(kernel->name);
    snprintf(subject, sizeof subject, "kernel %.200s cannot run", name ? name : kernel->name);
    free(name);
    show(survey,
         program ? "make it need less, or choose another --device"
                 : "replace what is named, or leave this kernel unlaunched; a lower -arch often avoids new "
                   "instructions",
         subject, diagnostics);
}

static bool examine_module(void *data, const struct ptx_image *image) {
    struct survey *survey = data;
    struct ptx_diagnostics diagnostics = {0};
    char name[sizeof "module 4294967295"], subject[256];
    snprintf(name, sizeof name, "module %u", ++survey->modules);
    struct ptx_source source = {.name = name};
    char *text = ptx_image_text(image, survey->trial.device, &source.size, &diagnostics);
    source.text = text;
    struct ptx_module *module = text ? ptx_parse(&source, &diagnostics) : NULL;
    const char *advice = text && image->part_count > 1
                             ? "build every part with PTX, and define each name in one of them"
                             : NULL;
    free(text);
    if (module) {
        if (module->version > survey->newest_version) survey->newest_version = module->version;
        if (module->target > survey->highest_target) survey->highest_target = module->target;
        cli_trial_run(&survey->trial, module, &diagnostics);
    }
    ptx_module_free(module);
    snprintf(subject, sizeof subject, "%s%s%.200s cannot be loaded", name, image->name ? " from " : "",
             image->name ? image->name : "");
    show(survey, advice, subject, &diagnostics);
    return true;
}

void doctor_examine_modules(struct doctor_report *report, const struct doctor_file *file, unsigned device) {
    struct survey survey = {.report = report,
                            .trial = {.device = device, .judge = judge_kernel, .data = &survey}};
    struct ptx_diagnostics diagnostics = {0};
    if (cli_trial_open(&survey.trial, &diagnostics))
        ptx_visit_bytes(file->bytes, file->size, examine_module, &survey, &diagnostics);
    show(&survey, NULL, "its device code cannot be read", &diagnostics);
    cli_trial_close(&survey.trial);

    report->saw_cuda |= survey.modules > 0;
    if (survey.problems > MOST_SHOWN)
        doctor_fact(report, "%u modules and kernels have problems in all; `heddle inspect` lists each",
                    survey.problems);
    if (survey.newest_version)
        doctor_fact(report, "device code: PTX %u.%u for sm_%u; %u of %u kernels can run",
                    survey.newest_version / 10, survey.newest_version % 10, survey.highest_target,
                    survey.runnable, survey.kernels);
}
