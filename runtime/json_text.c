#include "runtime/json_text.h"

#include "runtime/characters.h"

#include <math.h>
#include <string.h>

void gpgpu_json_string(FILE *out, const char *text) {
    if (!text) {
        fputs("null", out);
        return;
    }
    fputc('"', out);
    for (const char *end = strchr(text, '\0'); text != end;) {
        uint32_t code;
        size_t length = gpgpu_read_character(text, (size_t)(end - text), &code);
        if (!length)
            fputs("\\ufffd", out);
        else if (code == '"' || code == '\\')
            fprintf(out, "\\%c", *text);
        else if (gpgpu_is_control(code))
            fprintf(out, "\\u%04x", code);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
    fputc('"', out);
}

void gpgpu_json_member(FILE *out, const char *lead, const char *key, const char *text) {
    fprintf(out, "%s\"%s\": ", lead, key);
    gpgpu_json_string(out, text);
}

void gpgpu_format_number(char text[GPGPU_NUMBER_SIZE], double value) {
    if (value == trunc(value) && fabs(value) < 0x1p64) {
        snprintf(text, GPGPU_NUMBER_SIZE, "%.0f", value);
        return;
    }
    snprintf(text, GPGPU_NUMBER_SIZE, "%.15g", value);
    // The locale's point may take several bytes.
    char *point = text + strspn(text, "+-0123456789e");
    if (!*point) return;
    const char *fraction = point + strcspn(point, "0123456789");
    *point = '.';
    memmove(point + 1, fraction, strlen(fraction) + 1);
}
