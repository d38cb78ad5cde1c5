// How a call into the runtime ends. The comments name the CUDA error that each one stands for.
#pragma once

#include <stdbool.h>

enum gpgpu_status {
    GPGPU_OK,
    GPGPU_NOT_READY,          // NotReady: an answer to a query, not a failure
    GPGPU_INVALID_VALUE,      // InvalidValue
    GPGPU_INVALID_HANDLE,     // InvalidResourceHandle: never made, destroyed, or of another kind
    GPGPU_INVALID_PITCH,      // InvalidPitchValue; the driver API says InvalidValue
    GPGPU_INVALID_SHAPE,      // InvalidConfiguration; the driver API says InvalidValue
    GPGPU_INVALID_CLUSTER,    // InvalidClusterSize
    GPGPU_GRID_TOO_LARGE,     // CooperativeLaunchTooLarge
    GPGPU_OUT_OF_MEMORY,      // MemoryAllocation
    GPGPU_NOT_FOUND,          // a module has no kernel or variable of that name
    GPGPU_NOT_PERMITTED,      // NotPermitted: a host callback tried to wait for the device
    GPGPU_NOT_SUPPORTED,      // NotSupported: valid, but beyond Heddle, such as an instruction that it lacks
    GPGPU_ALREADY_REGISTERED, // HostMemoryAlreadyRegistered
    GPGPU_NOT_REGISTERED,     // HostMemoryNotRegistered
    GPGPU_WRONG_PROCESS,      // InvalidContext: an IPC handle is opened where it was made
    GPGPU_INVALID_IMAGE,      // InvalidKernelImage: a damaged container
    GPGPU_NO_PTX,             // NoKernelImageForDevice: only machine code
    GPGPU_INVALID_PTX,        // InvalidPtx
    GPGPU_INVALID_OPTION,     // InitializationError: a HEDDLE_ variable has a bad value
    GPGPU_SHUT_DOWN,          // CudartUnloading, or the driver API's Deinitialized

    // Graphs, and their capture from streams.
    GPGPU_ILLEGAL_STATE,        // IllegalState
    GPGPU_LOSSY_QUERY,          // LossyQuery
    GPGPU_UPDATE_FAILED,        // GraphExecUpdateFailure
    GPGPU_CAPTURE_UNSUPPORTED,  // StreamCaptureUnsupported
    GPGPU_CAPTURE_INVALIDATED,  // StreamCaptureInvalidated
    GPGPU_CAPTURE_MERGE,        // StreamCaptureMerge
    GPGPU_CAPTURE_UNMATCHED,    // StreamCaptureUnmatched
    GPGPU_CAPTURE_UNJOINED,     // StreamCaptureUnjoined
    GPGPU_CAPTURE_ISOLATION,    // StreamCaptureIsolation
    GPGPU_CAPTURE_IMPLICIT,     // StreamCaptureImplicit
    GPGPU_CAPTURE_WRONG_THREAD, // StreamCaptureWrongThread
    GPGPU_CAPTURED_EVENT,       // CapturedEvent

    // Faults in a kernel. They are sticky: see gpgpu_context_error.
    GPGPU_ILLEGAL_ADDRESS,     // IllegalAddress
    GPGPU_MISALIGNED_ADDRESS,  // MisalignedAddress
    GPGPU_INVALID_SPACE,       // InvalidAddressSpace
    GPGPU_STACK_OVERFLOW,      // HardwareStackError
    GPGPU_INVALID_PC,          // InvalidPc
    GPGPU_ILLEGAL_INSTRUCTION, // IllegalInstruction
    GPGPU_ASSERT,              // Assert
    GPGPU_LAUNCH_TIMEOUT,      // LaunchTimeout
    GPGPU_LAUNCH_FAILED,       // LaunchFailure: a trap, a deadlock, a bad device free
};

static inline bool gpgpu_status_is_sticky(enum gpgpu_status status) {
    return status >= GPGPU_ILLEGAL_ADDRESS;
}
