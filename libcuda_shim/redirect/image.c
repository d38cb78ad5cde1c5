#include "libcuda_shim/redirect/image.h"

#include <string.h>

// .eh_frame_hdr: a version, three encodings, a pointer, a count, and then rows of a start and a record.
enum { INDEX_COUNT_AT = 8, INDEX_ROWS_AT = 12, INDEX_ROW_SIZE = 8 };
// A function's record in .eh_frame: a length, a link, its start and its size.
enum { RECORD_START_AT = 8, RECORD_SIZE_AT = 12, RECORD_HEAD_SIZE = 16 };
enum { LONGEST_NAME = 96 };
enum { OPCODE_LEA = 0x8D, OPCODE_CALL = 0xE8, OPCODE_JUMP = 0xE9, BRANCH_SIZE = 5 };
enum { MODE_MASK = 0xC7, RELATIVE_MODE = 0x05 };

void redirect_image_add(struct redirect_image *image, const Elf64_Phdr *header, const uint8_t *bytes) {
    if (header->p_type == PT_GNU_EH_FRAME) image->unwind_index = header->p_vaddr;
    if (header->p_type == PT_LOAD && header->p_flags & PF_R && image->segment_count < REDIRECT_MOST_SEGMENTS)
        image->segments[image->segment_count++] = (struct redirect_segment){
            header->p_vaddr, header->p_filesz, bytes, (header->p_flags & PF_X) != 0};
}

void redirect_image_of_loaded(struct redirect_image *image, const struct dl_phdr_info *object) {
    *image = (struct redirect_image){.bias = object->dlpi_addr};
    for (const Elf64_Phdr *header = object->dlpi_phdr; header < object->dlpi_phdr + object->dlpi_phnum;
         header++)
        redirect_image_add(image, header, (const uint8_t *)(object->dlpi_addr + header->p_vaddr));
}

static const struct redirect_segment *find_segment(const struct redirect_image *image, uint64_t address,
                                                   uint64_t size) {
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct redirect_segment *segment = &image->segments[i];
        uint64_t offset = address - segment->address;
        if (offset < segment->size && size <= segment->size - offset) return segment;
    }
    return NULL;
}

const uint8_t *redirect_image_bytes(const struct redirect_image *image, uint64_t address, uint64_t size) {
    const struct redirect_segment *segment = find_segment(image, address, size);
    return segment ? segment->bytes + (address - segment->address) : NULL;
}

static uint32_t read_u32(const uint8_t *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static uint64_t displaced(uint64_t base, const uint8_t *displacement) {
    return base + (uint64_t)(int32_t)read_u32(displacement);
}

static const uint8_t *find_rows(const struct redirect_image *image, size_t *count) {
    static const uint8_t usual_form[] = {1, 0x1B, 0x03, 0x3B};
    *count = 0;
    const uint8_t *head = redirect_image_bytes(image, image->unwind_index, INDEX_ROWS_AT);
    if (!head || memcmp(head, usual_form, sizeof usual_form) != 0) return NULL;
    uint64_t claimed = read_u32(head + INDEX_COUNT_AT);
    const uint8_t *rows =
        redirect_image_bytes(image, image->unwind_index + INDEX_ROWS_AT, claimed * INDEX_ROW_SIZE);
    if (rows) *count = claimed;
    return rows;
}

size_t redirect_image_function_count(const struct redirect_image *image) {
    size_t count;
    find_rows(image, &count);
    return count;
}

bool redirect_image_function(const struct redirect_image *image, size_t index, struct redirect_code *code) {
    size_t count;
    const uint8_t *rows = find_rows(image, &count);
    if (!rows || index >= count) return false;
    uint64_t start = displaced(image->unwind_index, rows + index * INDEX_ROW_SIZE);
    uint64_t record_address = displaced(image->unwind_index, rows + index * INDEX_ROW_SIZE + 4);
    const uint8_t *record = redirect_image_bytes(image, record_address, RECORD_HEAD_SIZE);
    if (!record || displaced(record_address + RECORD_START_AT, record + RECORD_START_AT) != start)
        return false;

    uint64_t size = read_u32(record + RECORD_SIZE_AT);
    const struct redirect_segment *segment = find_segment(image, start, size);
    if (!segment || !segment->is_code) return false;
    *code = (struct redirect_code){start, size, segment->bytes + (start - segment->address)};
    return true;
}

static bool starts_function(const struct redirect_image *image, uint64_t address) {
    size_t low = 0, high;
    const uint8_t *rows = find_rows(image, &high);
    while (rows && low < high) {
        size_t middle = low + (high - low) / 2;
        uint64_t start = displaced(image->unwind_index, rows + middle * INDEX_ROW_SIZE);
        if (start == address) return true;
        if (start < address)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static const char *name_at(const struct redirect_image *image, uint64_t address) {
    const struct redirect_segment *segment = find_segment(image, address, 1);
    if (!segment) return NULL;
    const char *name = (const char *)segment->bytes + (address - segment->address);
    uint64_t room = segment->size - (address - segment->address);
    if (!memchr(name, '\0', room < LONGEST_NAME ? room : LONGEST_NAME)) return NULL;

    const char *rest = strncmp(name, "__", 2) == 0 ? name + 2 : name;
    if (strncmp(rest, "cuda", 4) != 0 || rest[4] < 'A' || rest[4] > 'Z') return NULL;
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    return rest[strspn(rest, letters)] == '\0' ? name : NULL;
}

static const char *name_through(const struct redirect_image *image, uint64_t address) {
    uint64_t pointer;
    const uint8_t *bytes = redirect_image_bytes(image, address, sizeof pointer);
    if (!bytes) return NULL;
    memcpy(&pointer, bytes, sizeof pointer);
    return name_at(image, pointer - image->bias);
}

// Instructions are not decoded: every byte is tried as the start of one. A chance match would have to land
// on the first letter of a name.
const char *redirect_image_name_used(const struct redirect_image *image, struct redirect_code code) {
    enum { SIZE = 7 }; // two bytes of opcode, a mode, a displacement
    const char *found = NULL;
    for (uint64_t at = 0; at + SIZE <= code.size; at++) {
        const uint8_t *bytes = code.bytes + at;
        if ((bytes[2] & MODE_MASK) != RELATIVE_MODE) continue;
        uint64_t operand = displaced(code.address + at + SIZE, bytes + 3);
        bool is_lea = (bytes[0] == 0x48 || bytes[0] == 0x4C) && bytes[1] == OPCODE_LEA;
        bool is_movq_or_movhps = bytes[0] == 0x0F && (bytes[1] == 0x7E || bytes[1] == 0x16);
        const char *name = NULL;
        if (is_lea) name = name_at(image, operand);
        if (is_movq_or_movhps) name = name_through(image, operand); // up to CUDA 12.6
        if (name && found && name != found) return NULL;
        if (name) found = name;
    }
    return found;
}

uint64_t redirect_image_first_callee(const struct redirect_image *image, struct redirect_code code) {
    for (uint64_t at = 0; at + BRANCH_SIZE <= code.size; at++) {
        if (code.bytes[at] != OPCODE_CALL) continue;
        uint64_t target = displaced(code.address + at + BRANCH_SIZE, code.bytes + at + 1);
        if (starts_function(image, target)) return target;
    }
    return 0;
}

uint64_t redirect_image_last_jump(struct redirect_code code) {
    if (code.size < BRANCH_SIZE || code.bytes[code.size - BRANCH_SIZE] != OPCODE_JUMP) return 0;
    return displaced(code.address + code.size, code.bytes + code.size - 4);
}

void redirect_image_visit_references(const struct redirect_image *image,
                                     void (*visit)(void *data, uint64_t from, uint64_t to), void *data) {
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct redirect_segment *segment = &image->segments[i];
        for (uint64_t at = 0; segment->is_code && at + BRANCH_SIZE <= segment->size; at++) {
            const uint8_t *bytes = segment->bytes + at;
            // As in a branch, the displacement follows this byte and ends the instruction.
            bool is_lea = at > 0 && bytes[-1] == OPCODE_LEA && (bytes[0] & MODE_MASK) == RELATIVE_MODE;
            if (is_lea || bytes[0] == OPCODE_CALL || bytes[0] == OPCODE_JUMP)
                visit(data, segment->address + at, displaced(segment->address + at + BRANCH_SIZE, bytes + 1));
        }
    }
}
