// A fresh context for each test, and short ways to use it. The fixture owns all that these return.
#pragma once

#include "runtime/copy.h"
#include "runtime/event.h"
#include "runtime/kernel.h"
#include "runtime/launch.h"
#include "runtime/memory.h"
#include "runtime/module.h"
#include "tests/support/unit.h"

#define PTX_HEADER ".version 8.0\n.target sm_75\n.address_size 64\n"

#define EXPECT(call, status) ck_assert_int_eq(call, status)
#define OK(call) EXPECT(call, GPGPU_OK)
#define EXPECT_SAID(text) ck_assert_msg(strstr(messages(), text), "no '%s' in: %s", text, messages())

extern struct gpgpu_context *gpu;

// Gives each test a context with one worker, and captures stdout and stderr.
void use_fixture(TCase *tests);
void restart(struct gpgpu_options options);

// All that has been written to stdout and to stderr; valid until the next call.
const char *printed(void);
const char *messages(void);
unsigned occurrences(const char *text, const char *part);

uint64_t allocate(enum gpgpu_memory_kind kind, uint64_t size);
// Zeroed words that both the host and kernels can use.
_Atomic uint32_t *pinned_words(size_t count);
enum gpgpu_status copy_bytes(uint64_t to, uint64_t from, uint64_t size, uint64_t stream, bool asynchronous);
uint32_t read_word(uint64_t address);

uint64_t new_stream(bool non_blocking);
uint64_t new_event(void);

uint64_t load(const char *ptx);
uint64_t kernel_of(uint64_t module, const char *name);
uint64_t variable_of(uint64_t module, const char *name);

// These kernels take (u64 first, u64 second):
//   wait    spins until the word at `first` is not 0, and then copies it to `second`
//   store   writes the low word of `second` to `first`
//   count   adds 1 to the word at `first` from every thread
uint64_t basic_kernel(const char *name);
// One thread, with two 64-bit arguments.
enum gpgpu_status start(uint64_t kernel, uint64_t stream, uint64_t first, uint64_t second);
enum gpgpu_status start_grid(uint64_t kernel, uint32_t blocks, uint32_t threads, uint64_t first);

// Makes the stream busy until the host sets the word that this returns.
_Atomic uint32_t *hold(uint64_t stream);
// Returns once the workers have had the time to run whatever else was ready.
void settle(void);
