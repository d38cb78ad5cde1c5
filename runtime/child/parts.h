// What the files of the device runtime share.
//
//   family.c    a launch's records, and what it shares with its descendants
//   commands.c  hands what the kernel asked for to the scheduler
//   functions.c the table of functions; their bodies are in the next four
//   launches.c, streams.c, memory.c, queries.c
#pragma once

#include "runtime/child/child.h"
#include "runtime/child/convention.h"
#include "runtime/copy.h"
#include "runtime/launch.h"
#include "runtime/libc/heap.h"
#include "runtime/parts.h"

enum { CHILD_FIRST_HANDLE = 16 }; // above the streams that the convention names

struct child_runtime {
    struct gpgpu_heap buffers;          // for parameters; opened with the modules locked, like the next
    uint64_t texts[GPGPU_MOST_DEVICES]; // of the errors
    uint8_t *buffer_bytes;
    _Atomic uint64_t handle_count;
    const struct child_vocabulary *vocabulary; // may be NULL
};

// A kernel whose address the module takes, as it was when the host launched the first ancestor.
struct child_target {
    uint64_t address;
    struct gpgpu_kernel *kernel;
    bool can_run; // if not, it has no attributes, and its launch is what says why
    struct gpgpu_kernel_attributes attributes;
};

// What the host's launch shares with all its descendants.
struct child_tree {
    struct gpgpu_context *context;
    unsigned device;
    _Atomic uint64_t unfinished;         // launches that have been asked for, and have not ended
    atomic_bool has_refused, has_warned; // thousands of threads may make the same mistake
    size_t target_count;
    struct child_target targets[];
};

enum child_record_kind {
    CHILD_LAST_ERROR,    // by thread
    CHILD_THREAD_STREAM, // likewise
    CHILD_BLOCK_STREAM,  // by block
    CHILD_STREAM,        // by handle
    CHILD_EVENT,         // likewise
    CHILD_BUFFER,        // by address
};

struct child_key {
    enum child_record_kind kind;
    uint32_t thread;
    uint64_t number;
};

struct child_record {
    struct child_key key;
    enum child_error error;
    uint64_t handle; // the context's for a stream or an event, made when a command first needs it
    // Of a buffer. The launch is known only if the kernel named it when it asked for the buffer.
    uint64_t size;
    const struct child_target *target;
    struct emu_dim3 grid, block;
    uint32_t dynamic_shared;
};

enum child_command_kind { CHILD_LAUNCH, CHILD_COPY, CHILD_FILL, CHILD_RECORD, CHILD_WAIT, CHILD_DESTROY };

struct child_command {
    struct child_command *next;
    enum child_command_kind kind;
    struct child_record *stream; // NULL for one of its own
    union {
        struct {
            const struct child_target *target;
            uint64_t id;
            struct gpgpu_launch request;
        } launch;
        struct gpgpu_copy copy;
        struct gpgpu_fill fill;
        struct child_record *record; // an event; or what is destroyed, which the command owns
    };
    uint8_t parameters[];
};

struct child_commands {
    struct child_command *first, *last;
};

struct child_family {
    struct child_tree *tree;
    bool owns_tree;
    struct gpgpu_work *work;
    const struct emu_launch_event *event;

    pthread_mutex_t submitting; // keeps the commands in order; comes before all other locks
    pthread_mutex_t lock;       // for the rest; held for the whole of a call
    void *records;              // a search tree
    struct child_commands waiting, tail;
    struct child_record tail_stream;
    uint64_t tail_launches;
};

// One thread's call, with its family locked.
struct child_call {
    struct child_family *family;
    struct gpgpu_context *context;
    struct emu_thread *thread;
    const uint64_t *arguments;
    bool is_per_thread; // the stream 0 is the thread's own
};

// family.c

// NULL for any other address.
const struct child_target *child_find_target(const struct child_call *call, uint64_t address);
struct child_key child_thread_key(const struct child_call *call, enum child_record_kind kind);
struct child_record *child_find_record(const struct child_family *family, struct child_key key);
// Finds or adds one. NULL when the host has no memory.
struct child_record *child_make_record(struct child_family *family, struct child_key key);
// The caller then owns it.
void child_remove_record(struct child_family *family, const struct child_record *record);

// commands.c

// A zeroed command for the stream that the kernel names, which the caller fills in and queues.
enum child_error child_create_command(const struct child_call *call, uint64_t stream, size_t parameter_size,
                                      struct child_command **command);
void child_queue(struct child_family *family, struct child_command *command);
// Lets go of a stream's or an event's handle, and frees the record.
void child_close_record(struct gpgpu_context *context, struct child_record *record);

// functions.c

// Makes it the thread's last error, unless it is CHILD_SUCCESS. Returns it.
enum child_error child_note_error(const struct child_call *call, enum child_error error);
// Stores a result where the kernel's pointer says.
enum child_error child_store(const struct child_call *call, uint64_t address, uint64_t bits, unsigned size);

// launches.c

enum gpgpu_status child_open_buffers(struct gpgpu_context *context);
uint64_t child_get_buffer(const struct child_call *call);
uint64_t child_get_buffer_for_launch(const struct child_call *call);
enum child_error child_launch(const struct child_call *call);
enum child_error child_launch_from_buffer(const struct child_call *call);

// streams.c

// The record is NULL for a stream of its own.
enum child_error child_find_stream(const struct child_call *call, uint64_t handle,
                                   struct child_record **stream);
enum child_error child_create_stream(const struct child_call *call);
enum child_error child_destroy_stream(const struct child_call *call);
enum child_error child_create_event(const struct child_call *call);
enum child_error child_destroy_event(const struct child_call *call);
enum child_error child_record_event(const struct child_call *call);
enum child_error child_record_event_with_flags(const struct child_call *call);
enum child_error child_wait_for_event(const struct child_call *call);

// memory.c

enum child_error child_allocate(const struct child_call *call);
enum child_error child_free(const struct child_call *call);
enum child_error child_copy(const struct child_call *call);
enum child_error child_copy_2d(const struct child_call *call);
enum child_error child_copy_3d(const struct child_call *call);
enum child_error child_fill(const struct child_call *call);
enum child_error child_fill_2d(const struct child_call *call);
enum child_error child_fill_3d(const struct child_call *call);

// queries.c

enum gpgpu_status child_open_texts(struct gpgpu_context *context, unsigned device);
uint64_t child_take_last_error(const struct child_call *call);
uint64_t child_peek_at_last_error(const struct child_call *call);
uint64_t child_error_name(const struct child_call *call);
uint64_t child_error_text(const struct child_call *call);
enum child_error child_device(const struct child_call *call);
enum child_error child_device_count(const struct child_call *call);
enum child_error child_device_attribute(const struct child_call *call);
enum child_error child_limit(const struct child_call *call);
enum child_error child_cache_config(const struct child_call *call);
enum child_error child_bank_size(const struct child_call *call);
enum child_error child_version(const struct child_call *call);
enum child_error child_kernel_attributes(const struct child_call *call);
enum child_error child_occupancy(const struct child_call *call);
