// Finds the PTX in what CUDA's tools produce: PTX text, fatbins, cubins, programs and libraries.
//
// Entries point into the caller's bytes, which must outlive them. Nothing is decompressed until asked for.
#pragma once

#include "frontend/diagnostic.h"

#include <stdbool.h>

// For an image that CUDA's API passes without a length; its own headers, or its NUL, then bound it.
#define PTX_UNKNOWN_SIZE SIZE_MAX

enum ptx_entry_kind { PTX_ENTRY_PTX, PTX_ENTRY_CUBIN, PTX_ENTRY_LTO, PTX_ENTRY_OTHER };
enum ptx_compression { PTX_PLAIN, PTX_LZ4, PTX_ZSTD };

struct ptx_entry {
    enum ptx_entry_kind kind;
    enum ptx_compression compression;
    unsigned target; // 75 for sm_75
    const uint8_t *payload;
    size_t size, plain_size;
};

// One module in each of the forms that it was compiled to. The caller frees it with ptx_image_free.
struct ptx_image {
    struct ptx_entry *entries;
    size_t count;
    bool is_text;     // bare PTX, in no container
    const char *name; // of its source file, if the fatbin tells
    // A program built with -rdc=true has these in place of entries.
    struct ptx_image *parts;
    size_t part_count;
    uint64_t part_bytes; // of their PTX, once it is decompressed
};

// What messages call an image that has no name: "<fatbin>", "<cubin>" or "<ptx>".
const char *ptx_image_placeholder(const void *bytes, size_t size);
// Reads one module: PTX text, a fatbin or a cubin.
bool ptx_image_read(struct ptx_image *image, const void *bytes, size_t size,
                    struct ptx_diagnostics *diagnostics);
// Reads a part of a linked image, which starts zeroed. An empty one is left out, and so is libcudadevrt's, as
// Heddle has its functions.
bool ptx_image_add_part(struct ptx_image *whole, const void *bytes, size_t size,
                        struct ptx_diagnostics *diagnostics);
void ptx_image_free(struct ptx_image *image);

// The PTX entry with the highest target not above `target`, else the lowest above it; NULL without PTX.
const struct ptx_entry *ptx_image_choose(const struct ptx_image *image, unsigned target);

// The lowest target for which all its parts have PTX; 0 if that is not known.
unsigned ptx_image_lowest_target(const struct ptx_image *image);

// Called for each module in turn. The image lasts for the call. Returning false ends the visit.
typedef bool ptx_image_visitor(void *data, const struct ptx_image *image);

// Visits every module in PTX text, a cubin, a run of fatbins, or a host object, program, shared library or
// archive, but for those that nvcc's link step adds. All that was built with -rdc=true comes last, as one
// linked module. Returns false after a report; the modules before the damage have been visited by then.
bool ptx_visit_bytes(const void *bytes, size_t size, ptx_image_visitor *visit, void *data,
                     struct ptx_diagnostics *diagnostics);
// Likewise for a file, of which only the module being visited takes memory.
bool ptx_visit_file(const char *path, ptx_image_visitor *visit, void *data,
                    struct ptx_diagnostics *diagnostics);
// The bytes of a file of device code and a NUL, which the caller frees; NULL with errno set. Text is read
// only as far as shows that it is past the limit, for which it is then refused.
uint8_t *ptx_read_file(int file, size_t *size);

// The text of the best entry, or those of all its parts (parts.h), ended by a NUL, which the caller frees.
// NULL, with a reason, when the entry is damaged or the image holds only machine code (PTX_UNSUPPORTED,
// naming the nvcc flag that adds PTX).
char *ptx_image_text(const struct ptx_image *image, unsigned target, size_t *size,
                     struct ptx_diagnostics *diagnostics);
