#include "runtime/characters.h"

#include <string.h>

size_t gpgpu_read_character(const char *text, size_t available, uint32_t *code) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80) return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > available) return 0;
    *code &= 0x7fU >> length;
    for (size_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xc0) != 0x80) return 0;
        *code = *code << 6 | (bytes[index] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

// The length of the character at `text`, or 0 if it is a control or is not UTF-8.
static size_t printable_length(const char *text, size_t available) {
    uint32_t code;
    size_t length = gpgpu_read_character(text, available, &code);
    return code == '\t' || !gpgpu_is_control(code) ? length : 0;
}

void gpgpu_print_as_text(FILE *out, const char *text, size_t length) {
    for (size_t at = 0; at < length;) {
        size_t printable = printable_length(text + at, length - at);
        if (printable)
            fwrite(text + at, 1, printable, out);
        else
            fprintf(out, "\\x%02x", (uint8_t)text[at]);
        at += printable ? printable : 1;
    }
}

void gpgpu_print_string(FILE *out, const char *text) {
    gpgpu_print_as_text(out, text, strlen(text));
}
