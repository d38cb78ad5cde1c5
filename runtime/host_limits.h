// How much of the host this process may use.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// UINT64_MAX stands for no limit.
struct gpgpu_cgroup_limits {
    uint64_t memory; // in bytes
    uint64_t cpus;   // whose time the quota is worth, rounded up
};

// The tightest of the process's control groups and their ancestors, of version 1 or 2. `root` comes before
// every path, /proc's too.
struct gpgpu_cgroup_limits gpgpu_cgroup_limits(const char *root);

bool gpgpu_host_is_valgrind(void);

// By affinity and control groups. At least 1.
unsigned gpgpu_host_cpus(void);
// The host's, or less by control groups and gpgpu_host_address_share.
uint64_t gpgpu_host_memory(void);
// The largest range of addresses to reserve, so that the program can still run under `ulimit -v` or valgrind.
uint64_t gpgpu_host_address_share(void);
