// Points every use of a function or variable at the one that linking or `.alias` has put in its place, and
// takes out what nothing can name any more.
//
// The parser made all of these, and they are const only to the module's readers.
#include "frontend/parser.h"

struct ptx_replacements ptx_no_replacements(struct ptx_parser *parser) {
    const struct ptx_module *module = parser->module;
    struct ptx_replacements same = {
        PTX_NEW(&parser->scratch, const struct ptx_function *, module->functions.count),
        PTX_NEW(&parser->scratch, const struct ptx_variable *, module->variables.count)};
    PTX_EACH (function, module->functions)
        same.functions[(*function)->index] = *function;
    PTX_EACH (variable, module->variables)
        same.variables[(*variable)->index] = *variable;
    return same;
}

static const struct ptx_function *body_of(const struct ptx_replacements *map,
                                          const struct ptx_function *name) {
    const struct ptx_function *function = map->functions[name->index];
    return function && function->aliasee ? function->aliasee : function;
}

static void replace_in_operands(const struct ptx_replacements *map, const struct ptx_operand *operands,
                                unsigned count) {
    for (struct ptx_operand *operand = (struct ptx_operand *)operands; count--; operand++) {
        if (operand->kind == PTX_OPERAND_FUNCTION) operand->function = body_of(map, operand->function);
        if (operand->kind == PTX_OPERAND_VARIABLE)
            operand->variable = map->variables[operand->variable->index];
        if (operand->count) replace_in_operands(map, operand->items, operand->count);
    }
}

static void replace_in_body(const struct ptx_replacements *map, const struct ptx_function *function) {
    PTX_EACH (instruction, function->instructions)
        replace_in_operands(map, instruction->operands, instruction->operand_count);
    PTX_EACH (variable, function->variables)
        *variable = map->variables[(*variable)->index];
    PTX_EACH (statement, function->statements) {
        if (statement->kind == PTX_STATEMENT_VARIABLE)
            statement->variable = map->variables[statement->variable->index];
        if (statement->kind != PTX_STATEMENT_TARGETS) continue;
        PTX_EACH (target, statement->targets->functions)
            *target = body_of(map, *target);
    }
}

static void replace_in_initializer(const struct ptx_replacements *map, const struct ptx_variable *variable) {
    PTX_EACH (relocation, variable->relocations) {
        if (relocation->function) relocation->function = body_of(map, relocation->function);
        if (relocation->variable) relocation->variable = map->variables[relocation->variable->index];
    }
}

// By index. The body that an alias stands for stays even when its own name has gone to another part.
static bool *surviving_functions(struct ptx_parser *parser, const struct ptx_replacements *map) {
    bool *survives = PTX_NEW(&parser->scratch, bool, parser->module->functions.count);
    PTX_EACH (item, parser->module->functions) {
        const struct ptx_function *function = *item;
        struct ptx_function *body = (struct ptx_function *)body_of(map, function);
        if (!body) continue;
        survives[map->functions[function->index]->index] = survives[body->index] = true;
        body->address_taken |= function->address_taken;
        if (map->functions[body->index] != body) body->linkage = PTX_INTERNAL;
    }
    return survives;
}

static bool variable_survives(const struct ptx_replacements *map, const bool *function_survives,
                              const struct ptx_variable *variable) {
    return map->variables[variable->index] == variable &&
           (!variable->function || variable->linkage == PTX_EXTERN ||
            function_survives[variable->function->index]);
}

static bool statement_survives(const struct ptx_replacements *map, const bool *function_survives,
                               const struct ptx_statement *statement) {
    if (statement->kind == PTX_STATEMENT_VARIABLE)
        return variable_survives(map, function_survives, statement->variable);
    bool is_function = statement->kind == PTX_STATEMENT_DEFINITION || statement->kind == PTX_STATEMENT_ALIAS;
    return !is_function || function_survives[statement->function->index];
}

#define KEEP_IF(list, item, condition)                     \
    do {                                                   \
        uint32_t kept = 0;                                 \
        PTX_EACH (item, list)                              \
            if (condition) (list).items[kept++] = *(item); \
        (list).count = kept;                               \
    } while (0)

void ptx_replace(struct ptx_parser *parser, const struct ptx_replacements *map) {
    struct ptx_module *module = parser->module;
    const bool *survives = surviving_functions(parser, map);
    KEEP_IF(module->statements, statement, statement_survives(map, survives, statement));
    KEEP_IF(module->variables, variable, variable_survives(map, survives, *variable));
    KEEP_IF(module->functions, function, survives[(*function)->index]);
    PTX_EACH (function, module->functions)
        replace_in_body(map, *function);
    PTX_EACH (variable, module->variables)
        replace_in_initializer(map, *variable);

    // The map goes by the old numbers, so these come last.
    for (uint32_t i = 0; i < module->functions.count; i++)
        ((struct ptx_function *)module->functions.items[i])->index = i;
    for (uint32_t i = 0; i < module->variables.count; i++)
        ((struct ptx_variable *)module->variables.items[i])->index = i;
}
