// The sections that describe a launch, each with its fields and what must hold of them.
//
// Released files must open for ever, so a section never changes: what is new goes in a new one.
#pragma once

#include "runtime/capture/capture.h"
#include "runtime/capture/codec.h"

enum { CAPTURE_TAG_SIZE = 4 };

struct capture_section {
    const char *tag; // one that starts in lower case may be skipped, or missing
    void (*transfer)(struct capture_codec *codec, struct capture *capture);
    // If set, the section is left out while this is false, so that older releases can read the file.
    bool (*is_needed)(const struct capture *capture);
};

// In the order of the file. Ends with a row whose tag is NULL.
extern const struct capture_section capture_sections[];
