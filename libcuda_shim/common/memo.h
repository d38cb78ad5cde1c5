// Memos: what a program has said about an allocation, a stream or the like, kept only so that it can be read
// back.
//
// A memo starts as zeros. The process's tables own it, and its lock guards it.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum shim_memo_kind {
    SHIM_MEMO_ADVICE,
    SHIM_MEMO_POINTER,
    SHIM_MEMO_STREAM,
    SHIM_MEMO_SUBSCRIPTION,
    SHIM_MEMO_KIND_COUNT,
};

struct shim_memo_key {
    enum shim_memo_kind kind;
    uint64_t handle; // or an address
    uint64_t id;     // tells the subject from an earlier one with the same handle
};

// Takes the process's lock, whatever it returns. Makes a memo of `size` bytes if there is none, unless that
// is 0.
void *shim_memo_lock(struct shim_memo_key key, size_t size);

// For a subject that has been destroyed.
void shim_memos_drop(uint64_t handle);
