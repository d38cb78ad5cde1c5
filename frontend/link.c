// The linker. All parts are parsed into one module, each with names of its own. This settles what each public
// name means, and leaves it to replace.c to make the module say so.
#include "frontend/parser.h"

#include <stdlib.h>
#include <string.h>

// Of the declarations of one name, the strongest stands.
enum strength { REFERENCE, COMMON, WEAK, STRONG };

struct declaration {
    const char *name;
    uint32_t part;
    enum strength strength;
    struct ptx_position position;
    struct ptx_function *function; // either this
    struct ptx_variable *variable; // or this
};

struct linker {
    struct ptx_parser *parser;
    struct ptx_replacements *replacements;
    PTX_LIST(struct declaration) declarations; // by name, then by part
    bool *is_linked;                           // by part
};

// The declarations of one name.
struct group {
    const struct declaration *items;
    uint32_t count;
};

static enum strength strength_of(enum ptx_linkage linkage, bool is_defined) {
    if (!is_defined) return REFERENCE;
    return linkage == PTX_WEAK ? WEAK : linkage == PTX_COMMON ? COMMON : STRONG;
}

static int compare_declarations(const void *left, const void *right) {
    const struct declaration *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order
                 : (a->position.offset > b->position.offset) - (a->position.offset < b->position.offset);
}

static void list_declarations(struct linker *linker) {
    const struct ptx_module *module = linker->parser->module;
    struct ptx_arena *scratch = &linker->parser->scratch;
    PTX_EACH (item, module->functions) {
        struct ptx_function *function = (struct ptx_function *)*item;
        enum strength strength = strength_of(function->linkage, function->is_defined || function->aliasee);
        if (function->linkage == PTX_INTERNAL && strength != REFERENCE) continue;
        PTX_APPEND(scratch, linker->declarations,
                   (struct declaration){function->name, function->part, strength, function->position,
                                        function, NULL});
    }
    PTX_EACH (item, module->variables) {
        struct ptx_variable *variable = (struct ptx_variable *)*item;
        if (variable->linkage == PTX_INTERNAL || (variable->function && variable->linkage != PTX_EXTERN))
            continue;
        enum strength strength = strength_of(variable->linkage, variable->linkage != PTX_EXTERN);
        PTX_APPEND(scratch, linker->declarations,
                   (struct declaration){variable->name, variable->part, strength, variable->position, NULL,
                                        variable});
    }
    if (linker->declarations.count)
        qsort(linker->declarations.items, linker->declarations.count, sizeof(struct declaration),
              compare_declarations);
}

// Steps `group`, which starts zeroed, through the names.
static bool next_group(const struct linker *linker, struct group *group) {
    uint32_t start = group->items ? (uint32_t)(group->items - linker->declarations.items) + group->count : 0;
    if (start == linker->declarations.count) return false;
    *group = (struct group){linker->declarations.items + start, 1};
    while (start + group->count < linker->declarations.count &&
           strcmp(group->items[group->count].name, group->items->name) == 0)
        group->count++;
    return true;
}

// Of equals the first stands, but that a common variable is as large as any part wants it.
static bool beats(const struct declaration *later, const struct declaration *earlier) {
    if (later->strength != earlier->strength) return later->strength > earlier->strength;
    return later->strength == COMMON && later->variable && earlier->variable &&
           later->variable->size > earlier->variable->size;
}

static const struct declaration *strongest(const struct linker *linker, struct group group) {
    const struct declaration *best = NULL;
    PTX_EACH (item, group)
        if (linker->is_linked[item->part] && (!best || beats(item, best))) best = item;
    return best;
}

// The first member that defines a name which the linked parts only refer to, or NULL.
static const struct declaration *needed_member(const struct linker *linker, struct group group) {
    const struct declaration *best = strongest(linker, group);
    if (!best || best->strength != REFERENCE) return NULL;
    PTX_EACH (item, group)
        if (item->strength != REFERENCE) return item;
    return NULL;
}

// A name is looked at once, when a linked part first has it.
struct name {
    struct group group;
    bool is_queued;
};

typedef PTX_LIST(struct name *) name_list;

static void enqueue(struct ptx_arena *scratch, name_list *queue, struct name *name) {
    if (!name->is_queued) PTX_APPEND(scratch, *queue, name);
    name->is_queued = true;
}

static void take_members(struct linker *linker) {
    struct ptx_arena *scratch = &linker->parser->scratch;
    name_list queue = {0}, *names_of = PTX_NEW(scratch, name_list, linker->parser->module->parts.count);
    for (struct group group = {0}; next_group(linker, &group);) {
        struct name *name = PTX_NEW(scratch, struct name, 1);
        name->group = group;
        PTX_EACH (item, group) {
            if (linker->is_linked[item->part])
                enqueue(scratch, &queue, name);
            else
                PTX_APPEND(scratch, names_of[item->part], name);
        }
    }
    for (uint32_t i = 0; i < queue.count; i++) {
        const struct declaration *member = needed_member(linker, queue.items[i]->group);
        if (!member) continue;
        linker->is_linked[member->part] = true;
        PTX_EACH (name, names_of[member->part])
            enqueue(scratch, &queue, *name);
    }
}

static void choose_parts(struct linker *linker) {
    const struct ptx_module *module = linker->parser->module;
    linker->is_linked = PTX_NEW(&linker->parser->scratch, bool, module->parts.count);
    for (uint32_t i = 0; i < module->parts.count; i++)
        linker->is_linked[i] = !module->parts.items[i].is_member;
    take_members(linker);
    PTX_EACH (function, module->functions)
        if (!linker->is_linked[(*function)->part]) linker->replacements->functions[(*function)->index] = NULL;
    PTX_EACH (variable, module->variables)
        if (!linker->is_linked[(*variable)->part]) linker->replacements->variables[(*variable)->index] = NULL;
}

// How a declaration differs from the one that stands, or NULL.
static const char *difference(const struct declaration *loser, const struct declaration *winner) {
    if (loser->function && winner->function) {
        if (loser->function->is_kernel != winner->function->is_kernel) return "kind: only one is a kernel";
        return ptx_signatures_agree(&loser->function->signature, &winner->function->signature)
                   ? NULL
                   : "parameters or results";
    }
    const struct ptx_variable *lost = loser->variable, *won = winner->variable;
    if (!lost || !won) return "kind: only one is a function";
    if (lost->space != won->space) return "state space";
    bool fits = loser->strength == COMMON ? lost->size <= won->size : !lost->size || lost->size == won->size;
    return fits ? NULL : "size";
}

static void merge(struct linker *linker, const struct declaration *loser, const struct declaration *winner) {
    struct ptx_parser *parser = linker->parser;
    const char *here = parser->module->parts.items[loser->part].name;
    const char *there = parser->module->parts.items[winner->part].name;
    const char *differs = difference(loser, winner);
    if (loser->strength == STRONG) {
        ptx_error(parser, loser->position, "'%s' is defined in both %s and %s", loser->name, there, here);
    } else if (differs) {
        // Without a definition, each declaration answers for itself where a kernel reaches it.
        if (winner->strength != REFERENCE)
            ptx_error(parser, loser->position, "'%s' in %s differs from its definition in %s, in its %s",
                      loser->name, here, there, differs);
    } else if (loser->function) {
        linker->replacements->functions[loser->function->index] = winner->function;
    } else {
        linker->replacements->variables[loser->variable->index] = winner->variable;
        if (loser->variable->alignment > winner->variable->alignment)
            winner->variable->alignment = loser->variable->alignment;
    }
}

void ptx_link(struct ptx_parser *parser) {
    if (parser->module->parts.count == 1 && !parser->has_aliases) return;
    struct ptx_replacements replacements = ptx_no_replacements(parser);
    struct linker linker = {.parser = parser, .replacements = &replacements};
    if (parser->module->parts.count > 1) {
        list_declarations(&linker);
        choose_parts(&linker);
    }
    for (struct group group = {0}; next_group(&linker, &group);) {
        const struct declaration *winner = strongest(&linker, group);
        PTX_EACH (item, group)
            if (item != winner && linker.is_linked[item->part]) merge(&linker, item, winner);
    }
    ptx_replace(parser, &replacements);
}
