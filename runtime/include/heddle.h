// Heddle's C library: runs PTX kernels on the CPU, with no CUDA toolkit, driver or host program.
//
// Build with `pkg-config --cflags --libs heddle`.
//
// - A context owns its modules, kernels and buffers, and every string and struct that it hands out. It copies
//   what it is given.
// - One thread at a time may use a context and what it owns. Contexts share nothing.
// - A call that fails leaves its results as they were, and heddle_context_error says why.
// - Later versions add enumerators, and add fields at the end of the structs that say so.
#ifndef HEDDLE_H
#define HEDDLE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct heddle_context;
struct heddle_module;
struct heddle_kernel;
struct heddle_buffer;

enum heddle_status {
    HEDDLE_OK = 0,
    HEDDLE_INVALID_ARGUMENT = 1,
    HEDDLE_OUT_OF_MEMORY = 2,
    HEDDLE_NOT_FOUND = 3,      // no kernel has the name, or several do
    HEDDLE_INVALID_MODULE = 4, // malformed PTX, or a damaged container
    HEDDLE_UNSUPPORTED = 5,    // valid, but beyond this version of Heddle
    HEDDLE_FAULT = 6           // the kernel stopped early; the context can still be used
};

enum heddle_type {
    HEDDLE_BYTES = 0, // a struct, or anything else that is known only by its size
    HEDDLE_POINTER = 1,
    HEDDLE_S8 = 2,
    HEDDLE_U8 = 3,
    HEDDLE_S16 = 4,
    HEDDLE_U16 = 5,
    HEDDLE_S32 = 6,
    HEDDLE_U32 = 7,
    HEDDLE_S64 = 8,
    HEDDLE_U64 = 9,
    HEDDLE_F16 = 10,
    HEDDLE_BF16 = 11,
    HEDDLE_F32 = 12,
    HEDDLE_F64 = 13
};

struct heddle_dim3 {
    uint32_t x, y, z;
};

// Such as "0.1.0".
const char *heddle_version(void);

// ---- Contexts

// Takes its options from the HEDDLE_ variables. NULL when the host has no memory.
struct heddle_context *heddle_context_create(void);
// Accepts NULL.
void heddle_context_destroy(struct heddle_context *context);

// Sets an option of `heddle run`, named without its dashes: ("threads", "4"), ("trace", "1"). Only before any
// other use of the context.
enum heddle_status heddle_context_set_option(struct heddle_context *context, const char *name,
                                             const char *value);

// Why the last call that failed did so, in one or more lines; "" if none has. Valid until the next failure.
const char *heddle_context_error(const struct heddle_context *context);

// ---- Modules and kernels

// Loads the `size` bytes of PTX text, a fatbin or a cubin. Messages call it `name`, which may be NULL.
enum heddle_status heddle_module_load(struct heddle_context *context, const char *name, const void *image,
                                      size_t size, struct heddle_module **module);
// Its kernels end with it. Accepts NULL.
void heddle_module_unload(struct heddle_module *module);

// Each kernel in turn, and NULL after the last.
struct heddle_kernel *heddle_module_kernel(struct heddle_module *module, size_t index);
// The name may be mangled, plain ("scale", "ns::scale<float>"), or NULL for the module's only kernel.
enum heddle_status heddle_module_find_kernel(struct heddle_module *module, const char *name,
                                             struct heddle_kernel **kernel);

// May grow. The types come from the kernel's C++ name where it has one, and else from its PTX, in which a
// pointer is only a 64-bit integer.
struct heddle_parameter {
    const char *name; // in the PTX
    enum heddle_type type;
    enum heddle_type pointee; // HEDDLE_BYTES unless it is known to point to numbers
    size_t size, alignment;
};

// As the PTX spells it.
const char *heddle_kernel_name(const struct heddle_kernel *kernel);
// For people: "scale(float*, int)", or "scale(.u64 data, .u32 count)" without a C++ name.
const char *heddle_kernel_signature(const struct heddle_kernel *kernel);
// Each parameter in turn, and NULL after the last.
const struct heddle_parameter *heddle_kernel_parameter(const struct heddle_kernel *kernel, size_t index);

// ---- Buffers

enum { HEDDLE_READ_ONLY = 1 }; // for kernels; the host can always write

// Zeroed, page-aligned memory that the host and kernels use at the same address. A kernel that passes its end
// by one byte faults, and the message gives `name`, which must be unique in the context.
enum heddle_status heddle_buffer_create(struct heddle_context *context, const char *name, size_t size,
                                        unsigned flags, struct heddle_buffer **buffer);
// Accepts NULL.
void heddle_buffer_destroy(struct heddle_buffer *buffer);
// NULL when no buffer has the name.
struct heddle_buffer *heddle_buffer_find(struct heddle_context *context, const char *name);
void *heddle_buffer_data(const struct heddle_buffer *buffer);
size_t heddle_buffer_size(const struct heddle_buffer *buffer);

// ---- Launching

struct heddle_argument {
    enum heddle_type type;
    size_t size;
    const void *value; // for HEDDLE_POINTER, the address of a pointer that is NULL or in a buffer
};

// An initialiser, such as HEDDLE_ARGUMENT(F32, scale).
#define HEDDLE_ARGUMENT(type, variable) \
    { HEDDLE_##type, sizeof(variable), &(variable) }

enum { HEDDLE_COOPERATIVE = 1 }; // the whole grid can meet at a barrier

// May grow: zero it, and set `size` to its sizeof. In a shape, a `y` or `z` of 0 means 1.
struct heddle_launch {
    size_t size;
    struct heddle_dim3 grid, block;
    struct heddle_dim3 cluster; // in blocks; all 0 for what the kernel requires, if anything
    uint32_t flags;
    size_t shared; // bytes of dynamic shared memory
    const struct heddle_argument *arguments;
    size_t argument_count;
};

// Checks the arguments against the kernel's signature, runs the grid, and returns when it is done.
enum heddle_status heddle_kernel_launch(struct heddle_kernel *kernel, const struct heddle_launch *launch);

// ---- Observers

enum heddle_event_kind {
    HEDDLE_EVENT_INSTRUCTION = 1, // before each instruction, even if its guard passes no lane
    HEDDLE_EVENT_READ = 2,        // these three come before the access, and so before any fault
    HEDDLE_EVENT_WRITE = 4,
    HEDDLE_EVENT_ATOMIC = 8,
    HEDDLE_EVENT_BARRIER = 16 // lanes arrive at a barrier of their block
};

// Some lanes of one warp at one instruction. May grow, and is valid only during the callback.
struct heddle_event {
    enum heddle_event_kind kind;
    struct heddle_dim3 block;
    uint32_t warp;        // within the block
    uint32_t lanes;       // a bit for each lane that executes it
    const char *function; // as the PTX spells it
    const char *opcode;   // without modifiers: "ld"
    const char *file;     // of the CUDA source; NULL without line information
    uint32_t line, ptx_line;

    // For an access.
    const char *space;         // "global", "shared", "local", "const" or "param"
    const uint64_t *addresses; // 32, within the space; those of `lanes` are set
    uint32_t size;             // bytes for each lane

    uint32_t barrier; // for a barrier, its number
};

// Calls `observe` for each event of `kinds`, a sum of heddle_event_kind. Only before the first launch.
// Launches then use one thread, which is not the caller's, and `observe` must not call this library.
enum heddle_status heddle_context_observe(struct heddle_context *context, unsigned kinds,
                                          void (*observe)(void *data, const struct heddle_event *event),
                                          void *data);

// ---- Host functions

// Lets PTX call `function` as the `.extern .func` called `name`, in kernels that have not yet been launched.
// It runs once for each calling thread, on several host threads at once, and must not call this library.
//
// The signature is like "f64 (f64, s32)" or "void (data, const f32[n], f32[3], u32 n, string)".
// - The result is void, or one of s32, u32, s64, u64, f32 and f64. So is a plain parameter.
// - `data`, if it comes first, is the pointer given here. The PTX does not pass it.
// - For TYPE[COUNT] the PTX passes a generic address, and the function gets a host pointer that lasts for the
//   call. COUNT is a number, or an integer parameter's name. Unless the thread may use all those elements, it
//   faults and there is no call. Without `const`, the memory must be writable. A count of 0 gives NULL.
// - For `string` the function gets a copy of the text at the address, or NULL for the address 0.
enum heddle_status heddle_context_add_function(struct heddle_context *context, const char *name,
                                               const char *signature, void (*function)(void), void *data);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
