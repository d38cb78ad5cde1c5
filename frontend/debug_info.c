// `.file`, `.loc` and `.section`. Paths and the names of inlined functions come last in the text, so
// locations get theirs at the end.
#include "frontend/parser.h"

#include <string.h>

static struct ptx_word *key_of(struct ptx_parser *parser, const void *bytes, size_t size) {
    return ptx_intern(&parser->keys, bytes, size);
}

// nvcc writes a byte outside ASCII as a backslash and three octal digits, and doubles a backslash.
static const char *unquote(struct ptx_parser *parser, const struct ptx_word *string) {
    char *text = PTX_NEW(parser->arena, char, string->length), *out = text;
    for (const char *in = string->text + 1; in < string->text + string->length - 1; in++) {
        if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
            in += in[0] == '\\' && in[1] == '\\';
        }
    }
    return text;
}

void ptx_add_file(struct ptx_parser *parser, struct ptx_value number, struct ptx_value path) {
    struct ptx_file file = {(uint32_t)ptx_natural(parser, number, UINT32_MAX, "a file's number"),
                            unquote(parser, path.word)};
    struct ptx_word *key = key_of(parser, &file.number, sizeof file.number);
    if (key->path) ptx_error(parser, number.position, "there is already a file number %u", file.number);
    key->path = file.path;
    file.number += parser->file_base;
    PTX_APPEND(parser->arena, parser->module->files, file);
}

struct ptx_place ptx_read_place(struct ptx_parser *parser, struct ptx_value file, struct ptx_value line,
                                struct ptx_value column) {
    return (struct ptx_place){(uint32_t)ptx_natural(parser, file, UINT32_MAX, "a file's number"),
                              (uint32_t)ptx_natural(parser, line, UINT32_MAX, "a line"),
                              (uint32_t)ptx_natural(parser, column, UINT32_MAX, "a column")};
}

static struct ptx_location *new_location(struct ptx_parser *parser, struct ptx_place place) {
    struct ptx_location *location = PTX_NEW(parser->arena, struct ptx_location, 1);
    *location = (struct ptx_location){.file_number = place.file, .line = place.line, .column = place.column};
    PTX_APPEND(&parser->scratch, parser->locations, location);
    return location;
}

// `inlined_at` means the latest `.loc` of that place, which has the rest of the chain.
void ptx_add_location(struct ptx_parser *parser, struct ptx_place place, const struct ptx_value *function,
                      const struct ptx_place *call) {
    struct ptx_location *location = new_location(parser, place);
    if (call) {
        const struct ptx_location *caller = key_of(parser, call, sizeof *call)->location;
        location->inlined_at = caller ? caller : new_location(parser, *call);
        location->function_label = function->word->text;
        location->function_offset = (uint32_t)function->bits;
    }
    parser->location = key_of(parser, &place, sizeof place)->location = location;
    ptx_add_statement(parser, (struct ptx_statement){PTX_STATEMENT_LOCATION, .location = location});
}

void ptx_add_section_label(struct ptx_parser *parser, struct ptx_value name) {
    struct ptx_section *section = &parser->section;
    if (name.word->section) ptx_error(parser, name.position, "'%s' is already a label", name.word->text);
    name.word->section = parser->module->sections.count + 1;
    name.word->offset = section->bytes.count;
    PTX_APPEND(&parser->scratch, section->labels,
               (struct ptx_section_label){name.word->text, section->bytes.count});
}

void ptx_set_datum_type(struct ptx_parser *parser, struct ptx_value type) {
    bool allowed =
        type.bits == PTX_B8 || type.bits == PTX_B16 || type.bits == PTX_B32 || type.bits == PTX_B64;
    if (!allowed) ptx_error(parser, type.position, "a section's data is .b8, .b16, .b32 or .b64");
    parser->datum_size = allowed ? ptx_type_bits((enum ptx_type)type.bits) / 8 : 1;
}

void ptx_add_datum(struct ptx_parser *parser, const struct ptx_value *value, const struct ptx_word *base) {
    struct ptx_section *section = &parser->section;
    uint64_t bits = value->bits;
    if (value->kind == PTX_VALUE_NAME) {
        PTX_APPEND(&parser->scratch, section->references,
                   (struct ptx_section_reference){section->bytes.count, parser->datum_size, value->word->text,
                                                  base ? base->text : NULL, (int64_t)bits});
        bits = 0;
    }
    for (unsigned i = 0; i < parser->datum_size; i++, bits >>= 8)
        PTX_APPEND(&parser->scratch, section->bytes, (uint8_t)bits);
}

void ptx_end_section(struct ptx_parser *parser, struct ptx_value name) {
    struct ptx_section section = {.name = name.word->text, .part = parser->part};
    // One more NUL ends any string that runs to the end.
    PTX_APPEND(&parser->scratch, parser->section.bytes, 0);
    PTX_KEEP(parser, section.bytes, parser->section.bytes);
    section.bytes.count--;
    PTX_KEEP(parser, section.labels, parser->section.labels);
    PTX_KEEP(parser, section.references, parser->section.references);
    // A section's name is a label for its start.
    if (!name.word->section) name.word->section = parser->module->sections.count + 1;
    PTX_APPEND(parser->arena, parser->module->sections, section);
}

static const char *string_at(struct ptx_parser *parser, const char *label, uint64_t offset) {
    const struct ptx_word *word = ptx_intern(&parser->words, label, strlen(label));
    if (!word->section || word->section > parser->module->sections.count) return NULL;
    const struct ptx_section *section = &parser->module->sections.items[word->section - 1];
    offset += word->offset;
    return offset < section->bytes.count ? (const char *)section->bytes.items + offset : NULL;
}

// Damaged line information is no reason to refuse a program, so what is missing gets a stand-in.
void ptx_resolve_locations(struct ptx_parser *parser) {
    PTX_EACH (entry, parser->locations) {
        struct ptx_location *location = *entry;
        const char *path = key_of(parser, &location->file_number, sizeof location->file_number)->path;
        location->file = path ? path : "<unknown file>";
        location->file_number += parser->file_base;
        if (!location->function_label) continue;
        const char *name = string_at(parser, location->function_label, location->function_offset);
        location->function = name ? name : location->function_label;
    }
    parser->locations.count = 0;
}
