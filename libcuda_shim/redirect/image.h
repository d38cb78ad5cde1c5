// A loaded object's bytes and its functions, read without symbols and without trusting any address in them.
//
// An image points into the caller's memory, which must outlive it. Addresses are those before relocation.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REDIRECT_MOST_SEGMENTS = 16 };

struct redirect_segment {
    uint64_t address, size;
    const uint8_t *bytes;
    bool is_code;
};

struct redirect_image {
    struct redirect_segment segments[REDIRECT_MOST_SEGMENTS];
    size_t segment_count;
    uint64_t bias;         // what relocation has added to the pointers stored in it
    uint64_t unwind_index; // .eh_frame_hdr, which lists the functions by rising address
};

struct redirect_code {
    uint64_t address, size;
    const uint8_t *bytes;
};

void redirect_image_of_loaded(struct redirect_image *image, const struct dl_phdr_info *object);
// Adds what a program header describes to an image that started zeroed. `bytes` are that segment's.
void redirect_image_add(struct redirect_image *image, const Elf64_Phdr *header, const uint8_t *bytes);
// NULL unless all `size` bytes lie in one segment.
const uint8_t *redirect_image_bytes(const struct redirect_image *image, uint64_t address, uint64_t size);

// 0 if the index is missing, damaged, or not in the form that linkers write for x86-64.
size_t redirect_image_function_count(const struct redirect_image *image);
// False if there is no such function, or its record is damaged.
bool redirect_image_function(const struct redirect_image *image, size_t index, struct redirect_code *code);

// The string such as "cudaXxx" or "__cudaXxx" whose address the code takes. NULL for none, or for several.
const char *redirect_image_name_used(const struct redirect_image *image, struct redirect_code code);
// The first function that the code calls directly; 0 for none.
uint64_t redirect_image_first_callee(const struct redirect_image *image, struct redirect_code code);
// Where the code's last instruction jumps to; 0 if it is not a direct jump.
uint64_t redirect_image_last_jump(struct redirect_code code);
// Visits all that could be a direct call, a jump or the taking of an address, anywhere in the code.
void redirect_image_visit_references(const struct redirect_image *image,
                                     void (*visit)(void *data, uint64_t from, uint64_t to), void *data);
