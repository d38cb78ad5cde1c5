#include "runtime/cli/preload.h"

#include "frontend/text_stream.h"
#include "runtime/message.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const fronts[] = {"libcuda.so", "libcuda.so.1", "libcudart.so.12", "libcudart.so.13",
                                     NULL};

// The loader splits LD_PRELOAD or LD_LIBRARY_PATH at the first three and expands the last, and has no way to
// quote them.
static const char unquotable[] = " :;$";

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool holds_fronts(const char *folder) {
    char path[PATH_MAX];
    for (const char *const *front = fronts; *front; front++)
        if (!join(path, folder, *front) || access(path, R_OK) != 0) return false;
    return true;
}

static bool try_folder(char folder[PATH_MAX], const char *home, const char *relative) {
    char path[PATH_MAX];
    return join(path, relative[0] == '/' ? "" : home, relative) && realpath(path, folder) &&
           holds_fronts(folder);
}

static bool find_folder(char folder[PATH_MAX]) {
    char home[PATH_MAX];
    if (!realpath("/proc/self/exe", home)) {
        gpgpu_message("error: cannot find the heddle program through /proc/self/exe: %s", strerror(errno));
        return false;
    }
    *strrchr(home, '/') = '\0';
    if (try_folder(folder, home, "libcuda_shim") || try_folder(folder, home, HEDDLE_INSTALLED_FRONTS))
        return true;
    gpgpu_message("error: Heddle's CUDA libraries are in neither libcuda_shim nor %s, seen from %s; build or "
                  "install it again",
                  HEDDLE_INSTALLED_FRONTS, home);
    return false;
}

// Code gets loaded through this folder, so nobody else may be able to change it.
static bool make_private_folder(char folder[PATH_MAX]) {
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/' || strpbrk(parent, unquotable)) parent = "/tmp";
    if (snprintf(folder, PATH_MAX, "%s/heddle-%u", parent, geteuid()) >= PATH_MAX) return false;
    if (mkdir(folder, S_IRWXU) != 0 && errno != EEXIST) return false;
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

// A symbolic link to `folder`, named by its hash so that every run shares it.
static bool make_alias(char alias[PATH_MAX], const char *folder) {
    uint64_t hash = 0;
    for (const char *at = folder; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    char name[17], parent[PATH_MAX], target[PATH_MAX];
    snprintf(name, sizeof name, "%016" PRIx64, hash);
    if (!make_private_folder(parent) || !join(alias, parent, name)) return false;
    if (symlink(folder, alias) != 0 && errno != EEXIST) return false;
    return realpath(alias, target) && strcmp(target, folder) == 0;
}

static char *list_fronts(const char *folder) {
    char *list = NULL;
    size_t length;
    FILE *out = ptx_text_stream(&list, &length);
    if (out) {
        for (const char *const *front = fronts; *front; front++)
            fprintf(out, "%s%s/%s", front == fronts ? "" : ":", folder, *front);
        fclose(out);
    }
    if (!list) gpgpu_message("error: out of memory");
    return list;
}

char *heddle_preload_list(void) {
    char folder[PATH_MAX], alias[PATH_MAX];
    if (!find_folder(folder)) return NULL;
    if (!strpbrk(folder, unquotable)) return list_fronts(folder);
    if (make_alias(alias, folder)) return list_fronts(alias);
    gpgpu_message(
        "error: the loader cannot take the space, colon, semicolon or dollar sign in '%s', and no link to it "
        "could be made; set TMPDIR to a folder of your own, or move Heddle",
        folder);
    return NULL;
}
