#include "runtime/host_limits.h"

#include "runtime/arithmetic.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

// A line of /proc/self/mountinfo.
struct mount {
    const char *group; // that appears at `folder`
    const char *folder, *type, *options;
};

static bool lists(const char *list, const char *word) {
    for (const char *end;; list = end + 1) {
        end = strchrnul(list, ',');
        if ((size_t)(end - list) == strlen(word) && strncmp(list, word, strlen(word)) == 0) return true;
        if (!*end) return false;
    }
}

// The kernel writes a space as \040.
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; from++) {
        bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ = (char)(is_escape ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0') : *from);
        if (is_escape) from += 3;
    }
    *to = '\0';
    return path;
}

static bool parse_mount(char *line, struct mount *mount) {
    char *rest = strstr(line, " - "), *fields[5];
    if (!rest) return false;
    *rest = '\0';
    rest += strlen(" - ");
    for (size_t index = 0; index < sizeof fields / sizeof *fields; index++)
        if (!(fields[index] = strsep(&line, " "))) return false;
    *mount = (struct mount){unescape(fields[3]), unescape(fields[4]), .type = strsep(&rest, " ")};
    strsep(&rest, " ");
    mount->options = strsep(&rest, "\n");
    return mount->options;
}

// The first or second word of a file. 0 if it is missing, "max" or negative.
static uint64_t read_number(const char *folder, const char *name, bool second) {
    char path[PATH_MAX], text[64] = "";
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX) return 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    long long number = length > 0 ? strtoll(second ? strchrnul(text, ' ') : text, NULL, 10) : 0;
    return number > 0 ? (uint64_t)number : 0;
}

static void obey_group(struct gpgpu_cgroup_limits *limits, const char *folder, bool is_unified) {
    uint64_t memory = read_number(folder, is_unified ? "memory.max" : "memory.limit_in_bytes", false);
    if (memory) limits->memory = gpgpu_min(limits->memory, memory);
    uint64_t quota = read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", false);
    uint64_t period =
        quota ? read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_period_us", is_unified) : 0;
    if (period) limits->cpus = gpgpu_min(limits->cpus, (quota + period - 1) / period);
}

// From the group up to the mount's top, which in a container is often as high as can be seen.
static void obey_ancestry(struct gpgpu_cgroup_limits *limits, const char *root, const struct mount *mount,
                          const char *group, bool is_unified) {
    size_t shared = strcmp(mount->group, "/") == 0 ? 0 : strlen(mount->group);
    if (strncmp(group, mount->group, shared) != 0 || (group[shared] && group[shared] != '/')) return;
    const char *below = strcmp(group + shared, "/") == 0 ? "" : group + shared;
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount->folder, below) >= PATH_MAX) return;
    const char *top = folder + strlen(root) + strlen(mount->folder);
    for (char *end = strchr(folder, '\0'); end; end = strrchr(top, '/')) {
        *end = '\0';
        obey_group(limits, folder, is_unified);
    }
}

// Each line of `groups` is NUMBER:CONTROLLERS:GROUP. Version 2 names no controllers.
static void obey_mount(struct gpgpu_cgroup_limits *limits, const char *root, const struct mount *mount,
                       FILE *groups) {
    bool is_unified = strcmp(mount->type, "cgroup2") == 0;
    const char *controller = is_unified ? "" : lists(mount->options, "memory") ? "memory" : "cpu";
    if (!is_unified && (strcmp(mount->type, "cgroup") != 0 || !lists(mount->options, controller))) return;
    char line[PATH_MAX];
    for (fseek(groups, 0, SEEK_SET); fgets(line, sizeof line, groups);) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group && lists(controllers, controller)) obey_ancestry(limits, root, mount, group, is_unified);
    }
}

static FILE *open_own(const char *root, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/proc/self/%s", root, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

struct gpgpu_cgroup_limits gpgpu_cgroup_limits(const char *root) {
    struct gpgpu_cgroup_limits limits = {UINT64_MAX, UINT64_MAX};
    FILE *groups = open_own(root, "cgroup"), *mounts = open_own(root, "mountinfo");
    char line[PATH_MAX];
    for (struct mount mount; groups && mounts && fgets(line, sizeof line, mounts);)
        if (parse_mount(line, &mount)) obey_mount(&limits, root, &mount, groups);
    if (groups) fclose(groups);
    if (mounts) fclose(mounts);
    return limits;
}

unsigned gpgpu_host_cpus(void) {
    cpu_set_t set;
    long count =
        sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : sysconf(_SC_NPROCESSORS_ONLN);
    return count <= 1 ? 1 : (unsigned)gpgpu_min((uint64_t)count, gpgpu_cgroup_limits("").cpus);
}

uint64_t gpgpu_host_memory(void) {
    long pages = sysconf(_SC_PHYS_PAGES);
    uint64_t physical = pages > 0 ? (uint64_t)pages * (uint64_t)getpagesize() : UINT64_MAX;
    return gpgpu_min(gpgpu_min(physical, gpgpu_cgroup_limits("").memory), gpgpu_host_address_share());
}

bool gpgpu_host_is_valgrind(void) {
    const char *preloads = getenv("LD_PRELOAD");
    return preloads && strstr(preloads, "/vgpreload_core");
}

uint64_t gpgpu_host_address_share(void) {
    // Valgrind keeps a record for every 64 KiB that is reserved, used or not.
    uint64_t most = gpgpu_host_is_valgrind() ? UINT64_C(4) << 30 : UINT64_MAX;
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 ? gpgpu_min(most, limit.rlim_cur / 5) : most;
}
