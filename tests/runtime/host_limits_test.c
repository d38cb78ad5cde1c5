// Control groups, read from a tree of files that each case makes.
#include "runtime/host_limits.h"
#include "tests/support/unit.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define NONE UINT64_MAX
#define GROUPS "/proc/self/cgroup"
#define MOUNTS "/proc/self/mountinfo"
#define OTHERS "21 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\ntorn\n1 - 2\n"
#define UNIFIED(group) OTHERS "30 21 0:26 " group " /g rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define SPLIT(group)                                                         \
    OTHERS "31 21 0:27 " group " /g/set rw - cgroup cgroup rw,cpuset\n"      \
           "32 21 0:28 " group " /g/cpu rw - cgroup cgroup rw,cpu,cpuacct\n" \
           "33 21 0:29 " group " /g/mem rw - cgroup cgroup rw,memory\n"

static const struct {
    struct gpgpu_cgroup_limits expected;
    const char *files[8][2];
} cases[] = {
    {{NONE, NONE}, {{0}}},
    {{NONE, NONE},
     {{GROUPS, "0::/\n"},
      {MOUNTS, UNIFIED("/")},
      {"/g/memory.max", "max\n"},
      {"/g/cpu.max", "max 100000\n"}}},
    // A container that sees its own group as the top.
    {{4096, 2},
     {{GROUPS, "0::/\n"},
      {MOUNTS, UNIFIED("/")},
      {"/g/memory.max", "4096\n"},
      {"/g/cpu.max", "150000 100000\n"}}},
    // Either an ancestor or the group itself may be the tightest. A sibling is not ours.
    {{1000, 1},
     {{GROUPS, "0::/a/b:c\n"},
      {MOUNTS, UNIFIED("/")},
      {"/g/a/memory.max", "1000\n"},
      {"/g/a/cpu.max", "400000 100000\n"},
      {"/g/a/b:c/memory.max", "2000\n"},
      {"/g/a/b:c/cpu.max", "5000 100000\n"},
      {"/g/a/d/memory.max", "10\n"}}},
    {{3000, 3},
     {{GROUPS, "5:cpuset:/x\n4:memory:/m/n\n3:cpu,cpuacct:/c/d\n0::/\n"},
      {MOUNTS, SPLIT("/")},
      {"/g/mem/m/memory.limit_in_bytes", "3000\n"},
      {"/g/mem/m/n/memory.limit_in_bytes", "9223372036854771712\n"},
      {"/g/cpu/c/cpu.cfs_quota_us", "150000\n"},
      {"/g/cpu/c/cpu.cfs_period_us", "50000\n"},
      {"/g/cpu/c/d/cpu.cfs_quota_us", "-1\n"},
      {"/g/cpu/c/d/cpu.cfs_period_us", "100000\n"}}},
    // A container that is told its group's whole path, but has only that group mounted.
    {{500, NONE},
     {{GROUPS, "4:memory:/pod/7/inner\n"},
      {MOUNTS, SPLIT("/pod/7")},
      {"/g/mem/memory.limit_in_bytes", "900\n"},
      {"/g/mem/inner/memory.limit_in_bytes", "500\n"}}},
    {{NONE, NONE}, {{GROUPS, "0::/pod/77\n"}, {MOUNTS, UNIFIED("/pod/7")}, {"/g/memory.max", "900\n"}}},
    {{700, NONE},
     {{GROUPS, "0::/a\n"},
      {MOUNTS, "30 21 0:26 / /my\\040groups rw - cgroup2 none rw\n"},
      {"/my groups/a/memory.max", "700"},
      {"/my groups/a/cpu.max", "100 0"},
      {"/memory.max", "5"}}},
};

static void write_file(const char *root, const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    ck_assert_int_eq(fclose(file), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

START_TEST(control_groups) {
    char root[] = "/tmp/heddle-groups-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(root));
    for (size_t index = 0; index < 8 && cases[_i].files[index][0]; index++)
        write_file(root, cases[_i].files[index][0], cases[_i].files[index][1]);
    struct gpgpu_cgroup_limits limits = gpgpu_cgroup_limits(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    ck_assert_uint_eq(limits.memory, cases[_i].expected.memory);
    ck_assert_uint_eq(limits.cpus, cases[_i].expected.cpus);
}
END_TEST

void unit_tests(TCase *tests) {
    tcase_add_loop_test(tests, control_groups, 0, sizeof cases / sizeof *cases);
}
