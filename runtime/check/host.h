// The host's half of checking: the history of every allocation, and the findings that no kernel's access
// gives: bad frees, bad copies and leaks.
//
// The tool owns it. The runtime finds it in the context's observers, where it is NULL in any other mode.
// Safe from any thread. Its lock comes last of all, and is never held while a finding is reported.
#pragma once

#include "emu/check/finding.h"
#include "emu/host_call.h"
#include "runtime/check/host_sites.h"

struct gpgpu_observers;

// All that it points to outlives the last call.
struct check_host_config {
    unsigned checks; // emu_check bits; nothing is reported without EMU_MEMCHECK
    bool finds_leaks;
    struct emu_trails *trails;
    struct emu_finding_sink sink;
};

// NULL when the host has no memory.
struct check_host *check_host_create(void);
void check_host_destroy(struct check_host *host);

// Before the first allocation. From now on events have host sites, allocations are spaced apart, and freed
// addresses are quarantined.
void check_host_attach(struct check_host *host, const struct check_host_config *config,
                       struct gpgpu_observers *observers);

// For the program's end: reports all that it has not freed, if the config asks for that.
void check_host_report_leaks(struct check_host *host);
// Likewise for a reset, and what that frees.
void check_host_report_reset(struct check_host *host);
// After a fault the program can free nothing, so what it has now is no leak.
void check_host_excuse_leaks(struct check_host *host);

// The rest is for the runtime.

// The site of the caller's own backtrace; 0 when the host has no memory.
uint64_t check_host_site(struct check_host *host);
// NULL in a launch that is not observed.
const struct emu_trail *check_host_trail(struct check_host *host, const struct emu_thread *thread);

enum check_owner {
    CHECK_RUNTIME_OWNS, // so it cannot leak
    CHECK_HOST_OWNS,
    CHECK_PROCESS_OWNS, // likewise, but it outlasts a reset
    CHECK_KERNELS_OWN,  // a block of the device's heap
};

// The name is copied, and demangled.
void check_host_add(struct check_host *host, const struct check_allocation *allocation,
                    enum check_owner owner);
void check_host_remove(struct check_host *host, uint64_t address, uint64_t site);
void check_host_remove_block(struct check_host *host, uint64_t address, const struct emu_trail *trail);

// The allocation that starts here is going with its context, which makes it a leak.
void check_host_abandon(struct check_host *host, uint64_t address);

// The caller then ends the launch.
void check_host_bad_device_free(struct check_host *host, uint64_t address, const struct emu_thread *thread);

// Each of these is false if it reports nothing, which leaves the message to the caller.
bool check_host_bad_free(struct check_host *host, uint64_t address);

// The thread passes a pointer to local or shared memory to a child. Arguments count from 1.
bool check_host_private_argument(struct check_host *host, const struct emu_thread *thread, unsigned argument,
                                 const char *kernel);

struct check_bad_copy {
    uint64_t address, size;
    uint64_t room; // how many of the bytes are in bounds; if all are, they are read-only
    bool is_written, is_fill;
    uint64_t site; // 0 for the caller's own
};

bool check_host_bad_copy(struct check_host *host, const struct check_bad_copy *copy);
// For a copy of stream-ordered memory that is about to run: reports it if the memory is free by now.
void check_host_notice_copy(struct check_host *host, const struct check_bad_copy *copy);

// For an array's handle that names none, and a box that does not fit in the array at `address`.
void check_host_bad_array_free(struct check_host *host);
void check_host_bad_array_copy(struct check_host *host, uint64_t address);
