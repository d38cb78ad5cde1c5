// CUDA's device runtime, through which kernels launch kernels.
//
// A kernel calls it in the middle of a slice, where none of the scheduler's locks may be taken. So each call
// is checked and answered at once, and leaves a command in its launch's *family*, which the launch submits to
// inner streams between slices. The context owns the child_runtime, and a launch its family.
#pragma once

#include "emu/host_call.h"
#include "runtime/scheduler.h"

struct child_runtime;
struct child_family;
struct gpgpu_kernel;

// NULL when the host has no memory.
struct child_runtime *child_runtime_create(void);
void child_runtime_destroy(struct child_runtime *runtime);

struct child_error_words {
    int error;
    const char *name, *text;
};

// What only the host's API knows. Without it, kernels can name just the errors that the device runtime gives,
// and ask for just the attributes that shape a launch.
struct child_vocabulary {
    const struct child_error_words *errors;
    size_t error_count;
    // False if there is no such attribute. It is called in slices.
    bool (*find_attribute)(struct gpgpu_context *context, int device, int attribute, int *value);
};

// Before the first launch. It must outlive the context.
void child_use_vocabulary(struct gpgpu_context *context, const struct child_vocabulary *vocabulary);

// The device runtime's function of that name and signature, or NULL.
const struct emu_host_function *child_find_function(const struct ptx_function *declaration);
bool child_function_uses_heap(const struct emu_host_function *function);

// With the modules locked, for a launch of a kernel that calls such a function. `parent` is NULL for the
// host's.
enum gpgpu_status child_family_create(struct gpgpu_context *context, const struct gpgpu_kernel *kernel,
                                      unsigned device, struct child_family *parent,
                                      struct child_family **result);
// Accepts NULL. Only when none of its work is left.
void child_family_destroy(struct child_family *family);

// Before the launch's first slice. Both outlive the family.
void child_family_begin(struct child_family *family, struct gpgpu_work *work,
                        const struct emu_launch_event *event);
// Between slices, on any of the launch's workers.
void child_family_submit(struct child_family *family);
// When the launch's threads and all that it has submitted have ended.
void child_family_submit_tail(struct child_family *family);
// One of the family's launches has ended, with its descendants.
void child_family_notice_end(struct child_family *family);
