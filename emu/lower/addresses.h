// Where variables live, and the steps that reach memory.
#pragma once

#include "emu/lower/lowering.h"

// More than this in one space is refused. It is far beyond any device, and keeps the sums from overflowing.
enum { EMU_LARGEST_SPACE = 1 << 24 };

// base + offset. The base is WIDE in the global and generic spaces, and NARROW in the others. A shared
// address counts from the start of the block's own memory.
struct emu_address {
    enum ptx_space space;
    emu_value base;
    int64_t offset;
};

// Makes room for `size` bytes at the `end` of a space, and returns their offset.
uint32_t emu_reserve(struct emu_lowering *lowering, uint32_t *end, uint64_t size, uint32_t alignment);

struct emu_address emu_variable_address(struct emu_lowering *lowering, const struct ptx_variable *variable);
// What to add to an address in `space` to make it generic.
uint64_t emu_window_of(const struct emu_lowering *lowering, enum ptx_space space);
// Whether the program must have ranked addresses: see emu_program.
bool emu_needs_ranked_addresses(struct emu_compiler *compiler);
// The address in its own space, as PTX holds it in a register.
emu_value emu_address_value(struct emu_lowering *lowering, struct emu_address address);
emu_value emu_generic_address(struct emu_lowering *lowering, struct emu_address address);

// The instruction's state space; PTX_GENERIC when it names none.
enum ptx_space emu_take_space(struct emu_lowering *lowering);
// Takes the instruction's space too.
struct emu_address emu_address_operand(struct emu_lowering *lowering, const struct ptx_operand *operand);

// The same in the space that a modifier names, which it does not take. PTX_NO_MODIFIER is the generic one.
struct emu_address emu_address_in(struct emu_lowering *lowering, const struct ptx_operand *operand,
                                  enum ptx_modifier space);

// Adds a step that accesses `count` elements at the address, its first source. The caller sets the other
// operands.
struct emu_step *emu_add_access(struct emu_lowering *lowering, struct emu_address address,
                                enum emu_access_kind kind, unsigned element, unsigned count);
// Adds the step that tells observers about the access just added.
void emu_observe_access(struct emu_lowering *lowering);
// Likewise, where only some lanes of each warp have an address.
void emu_observe_access_by(struct emu_lowering *lowering, uint32_t lanes);

// Tells observers about an access, still to be added, whose size may differ from lane to lane.
void emu_observe_span(struct emu_lowering *lowering, struct emu_address address, enum emu_access_kind kind,
                      emu_value size);

// For the compiler's own use, so observers do not see them.
emu_value emu_load(struct emu_lowering *lowering, struct emu_address address, unsigned size);
void emu_store(struct emu_lowering *lowering, struct emu_address address, unsigned size, emu_value value);

// The fences that an ordering such as .release puts around an access.
struct emu_ordering {
    bool acquires, releases, is_strong;
};

struct emu_ordering emu_take_ordering(struct emu_lowering *lowering);
// Takes the modifiers that only steer a GPU's caches.
void emu_take_cache_hints(struct emu_lowering *lowering);
// The atomic operation that the modifiers name, for the type or, if that is a half, for a pair of them.
// EMU_NO_OPCODE for none.
enum emu_opcode emu_take_vector_update(struct emu_lowering *lowering);
// Marks `value`, just read from `address`, as something that a thread may be waiting on.
void emu_poll(struct emu_lowering *lowering, emu_value value, emu_value address);
