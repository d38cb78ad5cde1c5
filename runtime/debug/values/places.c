// Where the variables that DWARF describes are. What is in doubt counts as optimised out.
#include "runtime/debug/values/holders.h"
#include "runtime/debug/values/names.h"

#include <string.h>

static struct debug_binding optimized_out(void) {
    return (struct debug_binding){DEBUG_BOUND_TO_HOME, .home.kind = DEBUG_OPTIMIZED_OUT};
}

static struct debug_binding bind_registers(struct debug_evaluation *evaluation, uint32_t index,
                                           uint64_t size) {
    if (index == DEBUG_NONE) return optimized_out();
    struct debug_binding binding = debug_bind_register(evaluation, index, 1);
    return binding.home.stride < size ? optimized_out() : binding;
}

// DWARF means the function's own register, even where an inner scope has another of that name.
static uint32_t register_of(const struct debug_view *view, const struct ptx_dwarf_place *place) {
    if (!view->code || (place->kind != PTX_DWARF_IN_REGISTER && place->kind != PTX_DWARF_AT_REGISTER))
        return DEBUG_NONE;
    uint32_t index = debug_find_register(view->code, place->name, 0);
    return index != DEBUG_NONE ? index : debug_find_register(view->code, place->name, view->instruction);
}

static struct debug_binding bind_memory(const struct ptx_variable *variable, uint64_t offset) {
    if (!variable || variable->space == PTX_REG) return optimized_out();
    return (struct debug_binding){DEBUG_BOUND_TO_VARIABLE, .variable = variable, .number = offset};
}

// DWARF leaves an argument in its parameter, but the code reads that once. From then on only a change to the
// register has any effect.
static struct debug_binding bind_loaded_parameter(struct debug_evaluation *evaluation,
                                                  const struct ptx_variable *parameter,
                                                  const struct debug_type *type) {
    const struct debug_view *view = evaluation->view;
    const struct ptx_function *function = view->code->function;
    uint32_t use = debug_next_use(function, parameter, 0);
    if (use >= view->instruction || use >= view->code->prologue_end ||
        debug_next_use(function, parameter, use + 1) != DEBUG_NONE)
        return bind_memory(parameter, 0);
    const struct ptx_instruction *load = &function->instructions.items[use];
    if (load->opcode != PTX_OP_LD || load->operands[0].kind != PTX_OPERAND_REGISTER ||
        load->operands[1].offset || ptx_type_bits(load->types[0]) != type->size * 8)
        return bind_memory(parameter, 0);
    struct debug_binding binding = bind_registers(evaluation, load->operands[0].index, type->size);
    binding.variable = parameter;
    return binding;
}

static struct debug_binding bind_in_variable(struct debug_evaluation *evaluation,
                                             const struct ptx_dwarf_place *place,
                                             const struct debug_type *type) {
    const struct debug_view *view = evaluation->view;
    const struct ptx_variable *variable =
        view->code ? debug_find_ptx_variable(view->code, place->name, view->instruction) : NULL;
    if (variable && variable->space == PTX_PARAM && !place->number && debug_is_scalar(type->plain))
        return bind_loaded_parameter(evaluation, variable, type);
    if (!variable)
        variable = ptx_find_variable_from(view->symbols->module, view->code ? view->code->function->part : 0,
                                          place->name);
    return bind_memory(variable, place->number);
}

static struct debug_binding bind_place(struct debug_evaluation *evaluation,
                                       const struct ptx_dwarf_place *place, const struct debug_type *type) {
    bool fits_word = debug_is_scalar(type->plain) || type->plain->kind == DEBUG_TYPE_REFERENCE;
    if (place->kind == PTX_DWARF_IN_VARIABLE) return bind_in_variable(evaluation, place, type);
    if (place->kind == PTX_DWARF_CONSTANT && fits_word)
        return (struct debug_binding){DEBUG_BOUND_TO_CONSTANT, .number = place->number};
    uint32_t index = register_of(evaluation->view, place);
    if (place->kind == PTX_DWARF_IN_REGISTER && fits_word)
        return bind_registers(evaluation, index, type->size);
    if (place->kind != PTX_DWARF_AT_REGISTER) return optimized_out();
    struct debug_binding binding = bind_registers(evaluation, index, sizeof(uint64_t));
    if (binding.home.kind == DEBUG_IN_REGISTERS) binding.kind = DEBUG_BOUND_TO_ADDRESS;
    binding.number = place->number;
    return binding;
}

// An assignment must reach every register that holds the value, since the code may go on to read any of them.
static struct debug_binding bind_holders(struct debug_evaluation *evaluation,
                                         const struct ptx_dwarf_entry *entry, const struct debug_type *type) {
    const struct debug_view *view = evaluation->view;
    struct debug_binding binding = optimized_out();
    if (!view->code || entry->places.count > DEBUG_MOST_PLACES) return binding;
    uint32_t registers[DEBUG_MOST_PLACES];
    for (uint32_t i = 0; i < entry->places.count; i++)
        registers[i] = register_of(view, &entry->places.items[i]);
    struct debug_place_set holders =
        debug_find_holders(evaluation, view->code, entry, registers, view->instruction);

    for (uint32_t i = 0; i < entry->places.count; i++) {
        if (!debug_place_set_has(&holders, i)) continue;
        if (binding.home.kind != DEBUG_IN_REGISTERS)
            binding = bind_place(evaluation, &entry->places.items[i], type);
        else if (registers[i] != DEBUG_NONE && binding.home.copy_count < DEBUG_MOST_COPIES)
            binding.home.copies[binding.home.copy_count++] = registers[i];
        else
            binding.home.is_read_only = true;
    }
    return binding;
}

// In the prologue, an argument is still in the parameter of the same rank.
static struct debug_binding bind_incoming(const struct debug_view *view, const struct ptx_dwarf_entry *entry,
                                          const struct debug_type *type) {
    uint32_t rank = 0, count = 0;
    PTX_DWARF_EACH_CHILD (child, entry->parent) {
        if (child == entry) rank = count;
        count += child->tag == PTX_DWARF_PARAMETER;
    }
    const struct ptx_signature *signature = &view->code->function->signature;
    if (count != signature->parameters.count) return optimized_out();
    const struct ptx_variable *parameter = signature->parameters.items[rank];
    bool is_struct = type->plain->kind == DEBUG_TYPE_STRUCT;
    if (parameter->size < type->size || (is_struct && !parameter->is_array)) return optimized_out();
    struct debug_binding binding = bind_memory(parameter, 0);
    binding.home.is_read_only = debug_next_use(view->code->function, parameter, 0) < view->instruction;
    return binding;
}

struct debug_binding debug_bind_entry(struct debug_evaluation *evaluation,
                                      const struct ptx_dwarf_entry *entry) {
    const struct debug_view *view = evaluation->view;
    const struct debug_type *type = debug_type_of_entry(evaluation->types, view->symbols, entry->type);
    const struct ptx_dwarf_place *first = entry->places.items;
    struct debug_binding binding = optimized_out();
    if (entry->places.count == 1 && !first->begin && register_of(view, first) == DEBUG_NONE)
        binding = bind_place(evaluation, first, type);
    else if (entry->places.count)
        binding = bind_holders(evaluation, entry, type);

    bool is_incoming = view->code && entry->tag == PTX_DWARF_PARAMETER &&
                       entry->parent == view->code->entry && view->instruction < view->code->prologue_end;
    if (is_incoming && binding.home.kind != DEBUG_IN_REGISTERS) binding = bind_incoming(view, entry, type);
    binding.name = entry->name;
    binding.type = type;
    return binding;
}
