// The calling convention of the device runtime: the numbers and layouts that compiled kernels have in their
// PTX, as they have vprintf's. The shim asserts that they agree with the host's API.
#pragma once

#include <stdint.h>

// X(NAME, value, what cudaGetErrorName says after "cudaError")
#define CHILD_ERRORS(X)                                              \
    X(INVALID_VALUE, 1, InvalidValue)                                \
    X(OUT_OF_MEMORY, 2, MemoryAllocation)                            \
    X(INVALID_CONFIGURATION, 9, InvalidConfiguration)                \
    X(INVALID_PITCH_VALUE, 12, InvalidPitchValue)                    \
    X(INVALID_MEMCPY_DIRECTION, 21, InvalidMemcpyDirection)          \
    X(LAUNCH_PENDING_COUNT_EXCEEDED, 69, LaunchPendingCountExceeded) \
    X(INVALID_DEVICE_FUNCTION, 98, InvalidDeviceFunction)            \
    X(INVALID_DEVICE, 101, InvalidDevice)                            \
    X(UNSUPPORTED_LIMIT, 215, UnsupportedLimit)                      \
    X(INVALID_HANDLE, 400, InvalidResourceHandle)                    \
    X(NOT_SUPPORTED, 801, NotSupported)                              \
    X(INVALID_CLUSTER_SIZE, 912, InvalidClusterSize)

// X(NAME, value)
#define CHILD_CONSTANTS(X)                       \
    X(STREAM_PER_THREAD, 2)                      \
    X(STREAM_NON_BLOCKING, 1)                    \
    X(EVENT_BLOCKING_SYNC, 1)                    \
    X(EVENT_DISABLE_TIMING, 2)                   \
    X(COPY_DEVICE_TO_DEVICE, 3)                  \
    X(COPY_DEFAULT, 4)                           \
    X(LIMIT_STACK_SIZE, 0)                       \
    X(LIMIT_PRINTF_SIZE, 1)                      \
    X(LIMIT_HEAP_SIZE, 2)                        \
    X(LIMIT_PENDING_LAUNCHES, 4)                 \
    X(BANK_SIZE_FOUR, 1)                         \
    X(DEVICE_MAX_THREADS_PER_BLOCK, 1)           \
    X(DEVICE_MAX_BLOCK_DIM_X, 2)                 \
    X(DEVICE_MAX_BLOCK_DIM_Y, 3)                 \
    X(DEVICE_MAX_BLOCK_DIM_Z, 4)                 \
    X(DEVICE_MAX_GRID_DIM_X, 5)                  \
    X(DEVICE_MAX_GRID_DIM_Y, 6)                  \
    X(DEVICE_MAX_GRID_DIM_Z, 7)                  \
    X(DEVICE_MAX_SHARED_MEMORY_PER_BLOCK, 8)     \
    X(DEVICE_WARP_SIZE, 10)                      \
    X(DEVICE_MULTIPROCESSOR_COUNT, 16)           \
    X(DEVICE_MAX_THREADS_PER_MULTIPROCESSOR, 39) \
    X(DEVICE_COMPUTE_CAPABILITY_MAJOR, 75)       \
    X(DEVICE_COMPUTE_CAPABILITY_MINOR, 76)

#define CHILD_DECLARE_ERROR(name, value, suffix) CHILD_ERROR_##name = (value),
#define CHILD_DECLARE_CONSTANT(name, value) CHILD_##name = (value),
enum child_error { CHILD_SUCCESS, CHILD_ERRORS(CHILD_DECLARE_ERROR) };
enum { CHILD_CONSTANTS(CHILD_DECLARE_CONSTANT) };

// Streams that only kernels can name.
enum { CHILD_TAIL_STREAM = 3, CHILD_FORGET_STREAM = 4 };

struct child_position {
    uint64_t x, y, z;
};

struct child_pitched_pointer {
    uint64_t address, pitch, width, height;
};

struct child_extent {
    uint64_t width, height, depth;
};

struct child_copy_3d {
    struct child_copy_side {
        uint64_t array;
        struct child_position position;
        struct child_pitched_pointer pointer;
    } source, destination;
    struct child_extent extent;
    uint32_t kind;
};

// As much of a kernel's attributes as another kernel is told.
struct child_kernel_attributes {
    uint64_t static_shared, constant_size, local_size;
    uint32_t max_threads_per_block, registers, ptx_version, binary_version;
};
