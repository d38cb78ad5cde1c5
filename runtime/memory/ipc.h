// Ordinary device memory in other processes of the same user. The context owns what it opens.
#pragma once

#include "runtime/memory.h"
#include "runtime/memory/shared_file.h"

// For the allocation around `address`. The first call for it waits like a free, because its bytes must move.
enum gpgpu_status gpgpu_ipc_export(struct gpgpu_context *context, uint64_t address,
                                   struct gpgpu_ticket *ticket);
// Opening it again gives the same address, and needs another close. `is_new` tells which this was.
enum gpgpu_status gpgpu_ipc_open(struct gpgpu_context *context, unsigned device, struct gpgpu_ticket ticket,
                                 uint64_t *address, bool *is_new);
// After the last close, the caller is to free the memory.
enum gpgpu_status gpgpu_ipc_close(struct gpgpu_context *context, uint64_t address, bool *is_last);
