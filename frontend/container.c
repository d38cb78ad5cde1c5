// One module's container: PTX text, a fatbin or a cubin.
#include "frontend/container.h"

#include "frontend/bounds.h"
#include "frontend/elf_file.h"
#include "frontend/fatbin.h"

#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

// Offsets of the fields in a fatbin's header, and in an entry's.
enum { FATBIN_HEADER_SIZE_AT = 6, FATBIN_SIZE_AT = 8, FATBIN_HEADER_SIZE = 16 };
enum {
    ENTRY_HEADER_SIZE_AT = 4,
    ENTRY_SIZE_AT = 8,
    ENTRY_COMPRESSED_SIZE_AT = 16,
    ENTRY_TARGET_AT = 28,
    ENTRY_NAME_AT = 32,
    ENTRY_FLAGS_AT = 40,
    ENTRY_PLAIN_SIZE_AT = 56,
    ENTRY_HEADER_SIZE = 64,
};
enum { KIND_PTX = 1, KIND_CUBIN = 2, KIND_LTO = 8, FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000 };
enum { LZ4_BEST_RATIO = 256, NAME_SIZE = 200 };

bool ptx_container_fail(struct ptx_diagnostics *diagnostics, enum ptx_status status, const char *format,
                        ...) {
    va_list arguments;
    va_start(arguments, format);
    ptx_report_list(diagnostics, status, NULL, (struct ptx_position){0}, format, arguments);
    va_end(arguments);
    return false;
}

// Little-endian, at any alignment.
static uint64_t field(const uint8_t *bytes, size_t at, size_t size) {
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[at + size];
    return value;
}

// A byte at a time, as a text of unknown size may end at any of them.
bool ptx_has_magic(const void *bytes, size_t size, const char *magic) {
    return size >= strlen(magic) && !strncmp(bytes, magic, strlen(magic));
}

size_t ptx_fatbin_size(const uint8_t *bytes, size_t size, struct ptx_diagnostics *diagnostics) {
    if (size < FATBIN_HEADER_SIZE)
        return ptx_container_fail(diagnostics, PTX_INVALID, "the fatbin is truncated in its header");
    uint64_t header = field(bytes, FATBIN_HEADER_SIZE_AT, 2), body = field(bytes, FATBIN_SIZE_AT, 8);
    if (header < FATBIN_HEADER_SIZE || body > PTRDIFF_MAX)
        return ptx_container_fail(diagnostics, PTX_INVALID, "the fatbin's header is damaged");
    if (header + body > size)
        return ptx_container_fail(diagnostics, PTX_INVALID,
                                  "the fatbin is truncated: it has %zu of its %zu bytes", size,
                                  (size_t)(header + body));
    return header + body;
}

// The list's capacity is the next power of two.
static bool add_entry(struct ptx_image *image, struct ptx_entry entry, struct ptx_diagnostics *diagnostics) {
    if (!(image->count & (image->count - 1))) {
        struct ptx_entry *longer =
            reallocarray(image->entries, image->count ? image->count * 2 : 1, sizeof entry);
        if (!longer)
            return ptx_container_fail(diagnostics, PTX_OUT_OF_MEMORY, "out of memory while reading a module");
        image->entries = longer;
    }
    image->entries[image->count++] = entry;
    return true;
}

// Returns the size of the entry with its header, or 0 when it does not fit in `room`.
static size_t read_entry(struct ptx_entry *entry, const uint8_t *bytes, size_t room) {
    if (room < ENTRY_HEADER_SIZE) return 0;
    uint64_t kind = field(bytes, 0, 2), flags = field(bytes, ENTRY_FLAGS_AT, 8);
    uint64_t header = field(bytes, ENTRY_HEADER_SIZE_AT, 4), size = field(bytes, ENTRY_SIZE_AT, 8);
    if (header < ENTRY_HEADER_SIZE || header > room || size > room - header) return 0;
    *entry = (struct ptx_entry){
        .kind = kind == KIND_PTX     ? PTX_ENTRY_PTX
                : kind == KIND_CUBIN ? PTX_ENTRY_CUBIN
                : kind == KIND_LTO   ? PTX_ENTRY_LTO
                                     : PTX_ENTRY_OTHER,
        .compression = flags & FLAG_ZSTD  ? PTX_ZSTD
                       : flags & FLAG_LZ4 ? PTX_LZ4
                                          : PTX_PLAIN,
        .target = (unsigned)field(bytes, ENTRY_TARGET_AT, 4),
        .payload = bytes + header,
        .size = size,
        .plain_size = size,
    };
    if (entry->compression != PTX_PLAIN) {
        entry->size = field(bytes, ENTRY_COMPRESSED_SIZE_AT, 4);
        entry->plain_size = field(bytes, ENTRY_PLAIN_SIZE_AT, 8);
    }
    return entry->size <= size ? header + size : 0;
}

// An entry's header may end with the name of its source file.
static const char *source_name(const uint8_t *header, const struct ptx_entry *entry) {
    size_t at = field(header, ENTRY_NAME_AT, 4), size = (size_t)(entry->payload - header);
    bool is_named = at >= ENTRY_HEADER_SIZE && at < size && header[at] && memchr(header + at, 0, size - at);
    return is_named ? (const char *)header + at : NULL;
}

static bool read_fatbin(struct ptx_image *image, const uint8_t *bytes, size_t size,
                        struct ptx_diagnostics *diagnostics) {
    size = ptx_fatbin_size(bytes, size, diagnostics);
    if (!size) return false;
    for (size_t at = field(bytes, FATBIN_HEADER_SIZE_AT, 2), taken; at < size; at += taken) {
        struct ptx_entry entry;
        taken = read_entry(&entry, bytes + at, size - at);
        if (!taken)
            return ptx_container_fail(diagnostics, PTX_INVALID,
                                      "the fatbin is damaged: entry %zu does not fit in it",
                                      image->count + 1);
        if (!add_entry(image, entry, diagnostics)) return false;
        if (!image->name) image->name = source_name(bytes + at, &entry);
    }
    return true;
}

static bool read_cubin(struct ptx_image *image, const uint8_t *bytes, size_t size,
                       struct ptx_diagnostics *diagnostics) {
    struct ptx_elf elf;
    if (!ptx_elf_open(&elf, bytes, size, diagnostics)) return false;
    if (!elf.is_cubin)
        return ptx_container_fail(diagnostics, PTX_INVALID,
                                  "the image is an ELF file for the host, not a cubin");
    return add_entry(image,
                     (struct ptx_entry){PTX_ENTRY_CUBIN, PTX_PLAIN, elf.target, bytes, elf.size, elf.size},
                     diagnostics);
}

// The number in the first `.target sm_NN` outside a comment, or 0.
static unsigned target_in_text(const char *text, size_t size) {
    const char *at = text, *end = text + size;
    while (at < end && !ptx_has_magic(at, end - at, ".target")) {
        const char *closer = ptx_has_magic(at, end - at, "//")   ? "\n"
                             : ptx_has_magic(at, end - at, "/*") ? "*/"
                                                                 : NULL;
        const char *next = closer ? memmem(at + 2, end - at - 2, closer, strlen(closer)) : at;
        at = next ? next + (closer ? strlen(closer) : 1) : end;
    }
    while (at < end && *at != '_')
        at++;
    unsigned target = 0;
    while (at < end && ++at < end && *at >= '0' && *at <= '9')
        target = target * 10 + (*at - '0');
    return target;
}

const char *ptx_image_placeholder(const void *bytes, size_t size) {
    if (ptx_has_magic(bytes, size, PTX_FATBIN_MAGIC)) return "<fatbin>";
    return ptx_has_magic(bytes, size, PTX_ELF_MAGIC) ? "<cubin>" : "<ptx>";
}

bool ptx_image_read(struct ptx_image *image, const void *bytes, size_t size,
                    struct ptx_diagnostics *diagnostics) {
    *image = (struct ptx_image){0};
    bool read;
    if (ptx_has_magic(bytes, size, PTX_FATBIN_MAGIC)) {
        read = read_fatbin(image, bytes, size, diagnostics);
    } else if (ptx_has_magic(bytes, size, PTX_ELF_MAGIC)) {
        read = read_cubin(image, bytes, size, diagnostics);
    } else {
        if (size == PTX_UNKNOWN_SIZE) size = strnlen(bytes, PTX_MOST_TEXT_BYTES + 1);
        if (size > PTX_MOST_TEXT_BYTES)
            return ptx_container_fail(diagnostics, PTX_INVALID, "the text is larger than " PTX_TEXT_LIMIT);
        image->is_text = true;
        read = add_entry(
            image,
            (struct ptx_entry){PTX_ENTRY_PTX, PTX_PLAIN, target_in_text(bytes, size), bytes, size, size},
            diagnostics);
    }
    if (!read) ptx_image_free(image);
    return read;
}

void ptx_image_free(struct ptx_image *image) {
    for (size_t i = 0; i < image->part_count; i++)
        ptx_image_free(&image->parts[i]);
    free(image->parts);
    free(image->entries);
    *image = (struct ptx_image){0};
}

static bool suits_better(unsigned a, unsigned b, unsigned target) {
    if ((a <= target) != (b <= target)) return a <= target;
    return a <= target ? a > b : a < b;
}

const struct ptx_entry *ptx_image_choose(const struct ptx_image *image, unsigned target) {
    const struct ptx_entry *best = NULL;
    for (size_t i = 0; i < image->count; i++) {
        const struct ptx_entry *entry = &image->entries[i];
        if (entry->kind == PTX_ENTRY_PTX && (!best || suits_better(entry->target, best->target, target)))
            best = entry;
    }
    return best;
}

// Refuses a size that the compressed bytes cannot give, before any memory is spent on it.
static bool is_plausible(const struct ptx_entry *entry) {
    if (entry->compression == PTX_LZ4)
        return entry->size <= INT32_MAX && entry->plain_size / LZ4_BEST_RATIO <= entry->size;
    if (entry->compression == PTX_PLAIN) return true;
    unsigned long long stated = ZSTD_getFrameContentSize(entry->payload, entry->size);
    return stated == ZSTD_CONTENTSIZE_UNKNOWN || stated <= entry->plain_size;
}

static enum ptx_status decompress(const struct ptx_entry *entry, char *plain) {
    size_t size = entry->plain_size;
    if (entry->compression == PTX_ZSTD) {
        size = ZSTD_decompress(plain, entry->plain_size, entry->payload, entry->size);
        if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) return PTX_OUT_OF_MEMORY;
    } else if (entry->compression == PTX_LZ4) {
        size = (size_t)LZ4_decompress_safe((const char *)entry->payload, plain, (int)entry->size, (int)size);
    } else {
        memcpy(plain, entry->payload, entry->size);
    }
    return size == entry->plain_size ? PTX_OK : PTX_INVALID;
}

// The entry's plain bytes and a NUL, which the caller frees.
static char *unpack(const struct ptx_entry *entry, struct ptx_diagnostics *diagnostics) {
    if (entry->plain_size > PTX_MOST_TEXT_BYTES) {
        ptx_container_fail(diagnostics, PTX_INVALID, "a module of %zu bytes is larger than " PTX_TEXT_LIMIT,
                           entry->plain_size);
        return NULL;
    }
    if (is_plausible(entry)) {
        char *plain = malloc(entry->plain_size + 1);
        enum ptx_status status = plain ? decompress(entry, plain) : PTX_OUT_OF_MEMORY;
        if (status == PTX_OK) {
            plain[entry->plain_size] = '\0';
            return plain;
        }
        free(plain);
        if (status == PTX_OUT_OF_MEMORY) {
            ptx_container_fail(diagnostics, status, "out of memory for a module of %zu bytes",
                               entry->plain_size);
            return NULL;
        }
    }
    ptx_container_fail(diagnostics, PTX_INVALID,
                       "the fatbin is damaged: its %s entry for sm_%u does not decompress to %zu bytes",
                       entry->compression == PTX_LZ4 ? "LZ4" : "zstd", entry->target, entry->plain_size);
    return NULL;
}

// Sets `text` to the PTX that a cubin carries, or to NULL. Returns false when the cubin is damaged.
static bool text_in_cubin(const struct ptx_entry *entry, char **text, struct ptx_diagnostics *diagnostics) {
    char *plain = entry->compression == PTX_PLAIN ? NULL : unpack(entry, diagnostics);
    if (entry->compression != PTX_PLAIN && !plain) return false;
    const uint8_t *bytes = plain ? (const uint8_t *)plain : entry->payload;
    struct ptx_elf elf;
    // A library may keep its machine code in a form of its own, which is no damage.
    bool sound = !ptx_has_magic(bytes, entry->plain_size, PTX_ELF_MAGIC) ||
                 (ptx_elf_open(&elf, bytes, entry->plain_size, diagnostics) &&
                  ptx_cubin_text(&elf, text, diagnostics));
    free(plain);
    return sound;
}

// Variables count as code, and so does what cannot be read, so that the module is visited and its fault is
// told. `function` gets the name of one, if that is known.
static bool has_machine_code(const struct ptx_entry *entry, char function[NAME_SIZE]) {
    static const char prefix[] = ".text.";
    struct ptx_diagnostics ignored = {0};
    struct ptx_elf elf;
    char *plain = entry->kind == PTX_ENTRY_CUBIN ? unpack(entry, &ignored) : NULL;
    bool found = !plain || !ptx_elf_open(&elf, (const uint8_t *)plain, entry->plain_size, &ignored);
    for (size_t i = 0, count = found ? 0 : elf.section_count; i < count; i++) {
        const char *section = ptx_elf_section(&elf, i).name;
        bool is_function = !strncmp(section, prefix, strlen(prefix));
        if (is_function && !*function) snprintf(function, NAME_SIZE, "%s", section + strlen(prefix));
        found |= is_function || !strncmp(section, ".nv.global", strlen(".nv.global")) ||
                 !strcmp(section, ".nv.constant3");
    }
    free(plain);
    ptx_diagnostics_free(&ignored);
    return found;
}

// Few fatbins name their source, so a module is otherwise told by a function that it defines.
static void refuse_without_ptx(const struct ptx_image *image, const struct ptx_entry *nearest,
                               struct ptx_diagnostics *diagnostics) {
    char function[NAME_SIZE] = "";
    if (!image->name) has_machine_code(nearest, function);
    const char *relation = image->name ? " from " : *function ? " that defines " : "";
    const char *name = image->name ? image->name : function;
    unsigned target = nearest->target;
    if (nearest->kind == PTX_ENTRY_LTO)
        ptx_container_fail(
            diagnostics, PTX_UNSUPPORTED,
            "the module%s%s has only LTO code for sm_%u, and Heddle runs PTX; to add it, compile "
            "without -dlto, or with -gencode arch=compute_%u,code=compute_%u as well",
            relation, name, target, target, target);
    else
        ptx_container_fail(diagnostics, PTX_UNSUPPORTED,
                           "the module%s%s has only machine code (SASS) for sm_%u, and Heddle runs PTX; to "
                           "add it, compile with "
                           "nvcc -arch=sm_%u or -gencode arch=compute_%u,code=compute_%u; a cubin carries "
                           "its PTX when nvcc, "
                           "NVRTC or ptxas builds it with -lineinfo",
                           relation, name, target, target, target, target);
}

static char *best_text_in_cubins(const struct ptx_image *image, unsigned target,
                                 struct ptx_diagnostics *diagnostics) {
    char *best = NULL;
    const struct ptx_entry *nearest = NULL;
    unsigned best_target = 0;
    for (size_t i = 0; i < image->count; i++) {
        const struct ptx_entry *entry = &image->entries[i];
        if (!nearest || suits_better(entry->target, nearest->target, target)) nearest = entry;
        if (entry->kind != PTX_ENTRY_CUBIN || (best && !suits_better(entry->target, best_target, target)))
            continue;
        char *text = NULL;
        bool sound = text_in_cubin(entry, &text, diagnostics);
        if (sound && !text) continue;
        free(best);
        if (!sound) return NULL;
        best = text;
        best_target = entry->target;
    }
    if (!nearest)
        ptx_container_fail(diagnostics, PTX_UNSUPPORTED, "the fatbin is empty");
    else if (!best)
        refuse_without_ptx(image, nearest, diagnostics);
    return best;
}

char *ptx_image_text(const struct ptx_image *image, unsigned target, size_t *size,
                     struct ptx_diagnostics *diagnostics) {
    if (image->parts) return ptx_linked_text(image, target, size, diagnostics);
    const struct ptx_entry *entry = ptx_image_choose(image, target);
    char *text = entry ? unpack(entry, diagnostics) : best_text_in_cubins(image, target, diagnostics);
    if (!text) return NULL;
    *size = entry ? entry->plain_size : strlen(text);
    while (*size && !text[*size - 1])
        --*size;
    return text;
}

bool ptx_image_is_hollow(const struct ptx_image *image) {
    if (ptx_image_choose(image, 0)) return false;
    for (size_t i = 0; i < image->count; i++)
        if (has_machine_code(&image->entries[i], (char[NAME_SIZE]){0})) return false;
    return true;
}

// Libraries hold many cubins that carry nothing, so only the lowest is opened.
static unsigned lowest_target_in_cubins(const struct ptx_image *image) {
    const struct ptx_entry *lowest = NULL;
    for (size_t i = 0; i < image->count; i++) {
        const struct ptx_entry *entry = &image->entries[i];
        if (entry->kind == PTX_ENTRY_CUBIN && (!lowest || entry->target < lowest->target)) lowest = entry;
    }
    struct ptx_diagnostics ignored = {0};
    char *text = NULL;
    unsigned target =
        lowest && text_in_cubin(lowest, &text, &ignored) && text ? target_in_text(text, strlen(text)) : 0;
    free(text);
    ptx_diagnostics_free(&ignored);
    return target;
}

unsigned ptx_image_lowest_target(const struct ptx_image *image) {
    const struct ptx_entry *entry = ptx_image_choose(image, 0);
    unsigned target = entry ? entry->target : lowest_target_in_cubins(image);
    for (size_t i = 0; i < image->part_count; i++) {
        unsigned needed = ptx_image_lowest_target(&image->parts[i]);
        if (needed > target) target = needed;
    }
    return target;
}
