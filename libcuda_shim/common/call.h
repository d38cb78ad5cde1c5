// What every entry point does before and after its own work: start-up, the current context, the sticky error
// and the last error. A call lives on its entry point's stack.
#pragma once

#include "libcuda_shim/abi/errors.h"
#include "libcuda_shim/abi/types.h"
#include "libcuda_shim/entries.h"
#include "runtime/context.h"

#define SHIM_COUNT(array) (sizeof(array) / sizeof *(array))

enum shim_needs {
    SHIM_NEEDS_NOTHING,
    SHIM_NEEDS_INIT,    // cuInit, which the runtime API calls by itself
    SHIM_NEEDS_CONTEXT, // a live current context too, and no sticky error
};

struct shim_call {
    const char *name;
    unsigned api;
    bool per_thread;              // stream 0 means the thread's own stream
    struct gpgpu_context *gpu;    // from SHIM_NEEDS_INIT on
    struct shim_context *context; // with SHIM_NEEDS_CONTEXT
    unsigned device;              // that context's
    uint64_t stream;              // whose context serves a driver call, or 0
};

enum abi_error shim_call_begin(struct shim_call *call, enum shim_needs needs);
// Returns the error as the call's API reports it. The runtime API also keeps it as the thread's last error.
enum abi_error shim_call_end(const struct shim_call *call, enum abi_error error);

// Says "<what> is not supported", once in the process for each text, and returns that error.
enum abi_error shim_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
// The whole of an entry point that is not written.
enum abi_error shim_refuse_entry(unsigned api, const char *name);

// Writes a result through the program's pointer, which may be NULL by mistake.
#define SHIM_STORE(pointer, value) ((pointer) ? (*(pointer) = (value), ABI_SUCCESS) : ABI_ERROR_INVALID_VALUE)

// The core's name for the function behind a symbol.
#define SHIM_SYMBOL(api, symbol) shim_##api##_##symbol

// Defines an entry point that returns an error code. `work` is an expression over the parameters and `call`.
#define SHIM_CALL(api, name, needs, parameters, work)       \
    SHIM_WRAP(0, api, name, needs, false, parameters, work) \
    SHIM_CHECK_ROW(api, name, PLAIN)

// The same for a call that needs a context, and for its per-thread twin. `streams` is PTSZ or PTDS.
#define SHIM_STREAM_CALL(...) SHIM_CALL_IN(0, __VA_ARGS__)

// Likewise, but in the driver API the stream `given` brings its own context, so that none need be current.
// `streams` may also be PLAIN.
#define SHIM_CALL_IN(given, api, name, streams, parameters, work) \
    SHIM_WRAP_##streams(given, api, name, parameters, work) SHIM_CHECK_ROW(api, name, streams)

// Its commonest form, for a driver call with a parameter `stream`.
#define SHIM_CALL_IN_STREAM(name, parameters, work) SHIM_CALL_IN(stream, DRIVER, name, PTSZ, parameters, work)

// Heads the definition of an entry point that does not go through shim_call_begin and shim_call_end.
#define SHIM_FUNCTION(api, type, name, parameters) \
    SHIM_CHECK_ROW(api, name, PLAIN);              \
    SHIM_SIGN(api, name, type, parameters);        \
    type SHIM_SYMBOL(api, name) parameters;        \
    type SHIM_SYMBOL(api, name) parameters

// What docs/api.md says of an entry point beyond "it works". At most one of these follows its definition,
// with a few words of Markdown, or "". Twins share the mark, and each _v2 variant has its own.
//
//     SHIM_HINT(CUDART, cudaProfilerStart, "");
//     SHIM_NOTE(CUDART, cudaHostRegister, "I/O memory is refused");
//
// A hint checks its arguments and may be read back, but changes nothing about how the program runs.
#define SHIM_HINT(api, name, note) SHIM_MARK(api, name, SHIM_SUPPORT_HINT, note)
// It works, within the limit that the note gives.
#define SHIM_NOTE(api, name, note) SHIM_MARK(api, name, SHIM_SUPPORT_WORKS, note)
// It is refused, for the reason that the note gives. An entry point with no definition needs no mark.
#define SHIM_REFUSED(api, name, note) SHIM_MARK(api, name, SHIM_SUPPORT_REFUSED, note)

#define SHIM_MARK(api, name, support, note)                                 \
    _Static_assert(SHIM_ROW_##api##_##name >= 0, "entries.def has " #name); \
    const struct shim_mark shim_mark_##api##_##name = {support, note}

#define SHIM_TEXT(symbol) #symbol
// Tells the tables that the symbol is defined, and the trace how to read its arguments.
#define SHIM_SIGN(api, symbol, type, parameters) \
    const char shim_signature_##api##_##symbol[] = #type #parameters
#define SHIM_WRAP_PLAIN(given, api, name, ...) SHIM_WRAP(given, api, name, CONTEXT, false, __VA_ARGS__)
#define SHIM_WRAP_PTSZ(given, api, name, ...)      \
    SHIM_WRAP_PLAIN(given, api, name, __VA_ARGS__) \
    SHIM_WRAP(given, api, name##_ptsz, CONTEXT, true, __VA_ARGS__)
#define SHIM_WRAP_PTDS(given, api, name, ...)      \
    SHIM_WRAP_PLAIN(given, api, name, __VA_ARGS__) \
    SHIM_WRAP(given, api, name##_ptds, CONTEXT, true, __VA_ARGS__)
#define SHIM_WRAP(given, abi, symbol, needs, is_twin, parameters, work)                            \
    SHIM_SIGN(abi, symbol, enum abi_error, parameters);                                            \
    enum abi_error SHIM_SYMBOL(abi, symbol) parameters;                                            \
    enum abi_error SHIM_SYMBOL(abi, symbol) parameters {                                           \
        struct shim_call *call = &(struct shim_call){                                              \
            .name = SHIM_TEXT(symbol), .api = SHIM_##abi, .per_thread = is_twin, .stream = given}; \
        enum abi_error obstacle = shim_call_begin(call, SHIM_NEEDS_##needs);                       \
        return shim_call_end(call, obstacle ? obstacle : (work));                                  \
    }

// A definition that disagrees with the list, and so would never be called, does not compile.
#define SHIM_CHECK_ROW(api, name, streams)                                 \
    _Static_assert((int)SHIM_ROW_##api##_##name == SHIM_STREAMS_##streams, \
                   "entries.def gives " #name " other twins")

enum { SHIM_STREAMS_PLAIN, SHIM_STREAMS_PTSZ, SHIM_STREAMS_PTDS };
enum {
#define SHIM_ENTRY(api, name, streams, since) SHIM_ROW_##api##_##name = SHIM_STREAMS_##streams,
#include "libcuda_shim/entries.def"
#undef SHIM_ENTRY
};
