#include "runtime/cli/doctor/loader.h"

#include "runtime/cli/doctor/shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

// The loader takes no preload by path into a process that has gained privileges.
static void check_privileges(struct doctor_report *report, const struct doctor_file *file) {
    static const char advice[] = "run a plain copy, as cp makes";
    mode_t mode = file->status.st_mode;
    bool sets_user = mode & S_ISUID, sets_group = mode & S_ISGID && mode & S_IXGRP;
    bool has_capabilities = getxattr(file->path, "security.capability", NULL, 0) > 0;
    const char *kind = sets_user ? "is setuid" : sets_group ? "is setgid" : "has file capabilities";
    if ((sets_user && file->status.st_uid != getuid()) || (sets_group && file->status.st_gid != getgid()) ||
        (has_capabilities && getuid() != 0))
        doctor_problem(report, advice, "it %s, so the loader will not preload Heddle", kind);
    else if (sets_user || sets_group || has_capabilities)
        doctor_fact(report, "it %s: you gain nothing by that, but a user who does gets no preload", kind);
}

void doctor_check_start(struct doctor_report *report, const struct doctor_file *file) {
    if (access(file->path, X_OK) != 0)
        doctor_problem(report, "chmod +x it, or move it off a noexec mount", "it is not executable");
    if (file->kind == DOCTOR_STATIC_PROGRAM)
        doctor_problem(report, "link it without -static; nvcc's static CUDA runtime is fine",
                       "it is statically linked, so Heddle cannot be preloaded");
    else if (file->kind == DOCTOR_PROGRAM && strstr(file->interpreter, "ld-musl"))
        doctor_problem(report, "build it with glibc", "it uses musl, whose loader cannot load Heddle");
    else if (access(file->interpreter, X_OK) != 0)
        doctor_problem(report, "install that, or build the program on this system",
                       "its interpreter, %s, cannot run: %s", file->interpreter, strerror(errno));
    if (file->kind == DOCTOR_PROGRAM) check_privileges(report, file);
}

// The loader runs these even when it only lists.
static bool names_auditor(const struct doctor_file *file) {
    for (size_t i = 0; i < file->dynamic.count; i++)
        if (doctor_file_dynamic_name(file, i, DT_AUDIT) || doctor_file_dynamic_name(file, i, DT_DEPAUDIT))
            return true;
    return false;
}

// As ldd does, asks our own loader, which maps the libraries and runs none of their code.
static _Noreturn void list_libraries(const char *path, const char *preload, int output) {
    // These would make it relocate, and so run code, or print more than the list.
    static const char *const unwanted[] = {"LD_AUDIT", "LD_WARN", "LD_VERBOSE", "LD_DEBUG", "LD_SHOW_AUXV"};
    for (size_t i = 0; i < sizeof unwanted / sizeof *unwanted; i++)
        unsetenv(unwanted[i]);
    Dl_info loader;
    char real[PATH_MAX]; // for $ORIGIN
    if (dladdr((void *)getauxval(AT_BASE), &loader) && realpath(path, real) &&
        dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 &&
        setenv("LD_PRELOAD", preload, 1) == 0 && setenv("LD_TRACE_LOADED_OBJECTS", "1", 1) == 0)
        execl(loader.dli_fname, loader.dli_fname, real, (char *)NULL);
    _exit(EXIT_FAILURE);
}

static void add_library(struct doctor_report *report, struct doctor_files *files, const char *path) {
    struct doctor_file *items = reallocarray(files->items, files->count + 1, sizeof *items);
    if (!items) {
        doctor_invalid(report, NULL, "out of memory");
        return;
    }
    files->items = items;
    struct doctor_file *file = &items[files->count++];
    const char *pending = report->heading;
    report->heading = path;
    doctor_file_open(file, path, report);
    // What follows is about the first file again.
    report->heading = report->heading ? pending : items[0].path;
}

// A library's line is "\tNAME => PATH (ADDRESS)", "\tPATH (ADDRESS)" or "\tNAME => not found".
static void read_line(struct doctor_report *report, struct doctor_files *files, char *line,
                      const char *preload) {
    line[strcspn(line, "\n")] = '\0';
    if (line[0] != '\t') {
        // The loader carries on after these two.
        if (strstr(line, "no version information available") || strstr(line, "weak version")) return;
        doctor_problem(report, "build it on this system, or install the libraries that it was built with",
                       "the loader says: %s", line);
        return;
    }
    char *name = line + 1, *arrow = strstr(name, " => "), *path = arrow ? arrow + strlen(" => ") : name;
    char *address = strrchr(path, '(');
    if (arrow) *arrow = '\0';
    if (address && address > path) address[-1] = '\0';
    if (!arrow && (!strchr(path, '/') || strstr(preload, path))) return;

    enum doctor_origin origin = doctor_shim_judge_library(report, name);
    if (!address && origin != DOCTOR_REPLACED)
        doctor_problem(report, "install it, or add its folder to LD_LIBRARY_PATH",
                       "it needs %s, which is missing", name);
    else if (origin == DOCTOR_ORDINARY)
        add_library(report, files, path);
}

// Returns whether the loader ran to its end.
static bool ask_loader(struct doctor_report *report, struct doctor_files *files, const char *preload) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return false;
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) list_libraries(files->items[0].path, preload, ends[1]);
    close(ends[1]);
    FILE *listing = fdopen(ends[0], "r");
    char *line = NULL;
    for (size_t capacity = 0; listing && getline(&line, &capacity, listing) > 0;)
        read_line(report, files, line, preload);
    free(line);
    if (listing)
        fclose(listing);
    else
        close(ends[0]);
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0 && listing;
}

void doctor_find_libraries(struct doctor_report *report, struct doctor_files *files, const char *preload) {
    if (names_auditor(&files->items[0]))
        doctor_invalid(report, "examine a build without --audit, or just try `heddle run`",
                       "its libraries cannot be listed without running its audit library");
    else if (!ask_loader(report, files, preload))
        doctor_invalid(report, NULL, "the loader could not list all its libraries");
}
