// Mutations that know what text and binary formats tend to look like.
#include "emu/random.h"
#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { TRIES = 64, MOST_REPEATS = 300 };

struct span {
    const uint8_t *start;
    size_t size;
};

size_t fuzz_below(struct fuzz_input *input, size_t limit) {
    return limit ? emu_random(&input->random) % limit : 0;
}

void fuzz_replace(struct fuzz_input *input, size_t at, size_t removed, const void *bytes, size_t size) {
    if (input->size - removed + size > input->room) return;
    char *copy = fuzz_copy(bytes, size);
    memmove(input->bytes + at + size, input->bytes + at + removed, input->size - at - removed);
    memcpy(input->bytes + at, copy, size);
    input->size += size - removed;
    free(copy);
}

size_t fuzz_mutate_part(struct fuzz_input *input, size_t start, size_t end,
                        void (*mutate)(struct fuzz_input *)) {
    uint8_t bytes[FUZZ_MOST_BYTES];
    size_t room = input->room - input->size + (end - start);
    if (room > sizeof bytes || !room) return end - start;
    struct fuzz_input part = {memcpy(bytes, input->bytes + start, end - start), end - start, room,
                              input->random};
    mutate(&part);
    input->random = part.random;
    fuzz_replace(input, start, end - start, part.bytes, part.size);
    return part.size;
}

// Small, or next to a power of two, or the negative of such a number.
static uint64_t edge_number(struct fuzz_input *input) {
    static const unsigned usual_bits[] = {5, 7, 8, 15, 16, 31, 32, 63};
    if (fuzz_below(input, 2)) return fuzz_below(input, fuzz_below(input, 2) ? 9 : 256);
    size_t bit = fuzz_below(input, 2) ? fuzz_below(input, 64) : usual_bits[fuzz_below(input, 8)];
    uint64_t number = (UINT64_C(1) << bit) + fuzz_below(input, 3) - 1;
    return fuzz_below(input, 8) ? number : -number;
}

static struct span whole(const struct fuzz_input *input) {
    return (struct span){input->bytes, input->size};
}

// The input itself, or a seed.
static struct span donor(struct fuzz_input *input) {
    if (fuzz_below(input, 2)) return whole(input);
    struct fuzz_seed seed = fuzz_seed_at(fuzz_below(input, fuzz_seed_count()));
    return (struct span){(const uint8_t *)seed.bytes, seed.size};
}

static bool is_in_word(int byte) {
    return isalnum(byte) || byte == '_' || byte == '$';
}

static bool is_in_line(int byte) {
    return byte != '\n';
}

static bool is_in_number(int byte) {
    return byte >= '0' && byte <= '9';
}

// The run of such bytes around a random place; empty if the byte there is not one.
static struct span pick_run(struct fuzz_input *input, struct span text, bool (*belongs)(int byte)) {
    size_t start = fuzz_below(input, text.size), end = start;
    while (end < text.size && belongs(text.start[end]))
        end++;
    while (end > start && start && belongs(text.start[start - 1]))
        start--;
    return (struct span){text.start + start, end - start};
}

static struct span pick_line(struct fuzz_input *input, struct span text) {
    struct span line = pick_run(input, text, is_in_line);
    line.size += line.size && line.start + line.size < text.start + text.size;
    return line;
}

size_t fuzz_pick_line(struct fuzz_input *input) {
    return (size_t)(pick_line(input, whole(input)).start - input->bytes);
}

// A word with the dot or percent sign before it, or else one byte.
static struct span pick_token(struct fuzz_input *input, struct span text) {
    struct span word = pick_run(input, text, is_in_word);
    if (!word.size) return (struct span){word.start, text.size > 0};
    bool has_sign = word.start > text.start && (word.start[-1] == '.' || word.start[-1] == '%');
    return (struct span){word.start - has_sign, word.size + has_sign};
}

static void replace_span(struct fuzz_input *input, struct span old, const void *bytes, size_t size) {
    fuzz_replace(input, (size_t)(old.start - input->bytes), old.size, bytes, size);
}

static void change_number(struct fuzz_input *input) {
    struct span digits = {input->bytes, 0};
    for (unsigned tries = 0; tries < TRIES; tries++) {
        digits = pick_run(input, whole(input), is_in_number);
        if (digits.size && (digits.start == input->bytes || !is_in_word(digits.start[-1]))) break;
    }
    char text[sizeof "-9223372036854775808"];
    replace_span(input, digits, text,
                 (size_t)snprintf(text, sizeof text, "%" PRId64, (int64_t)edge_number(input)));
}

// Tokens that start alike are mostly of one kind, such as the registers of a type.
static void change_token(struct fuzz_input *input) {
    struct span old = pick_token(input, whole(input)), text = donor(input), other = pick_token(input, text);
    size_t shared = fuzz_below(input, 5);
    for (unsigned tries = 0; tries < TRIES && old.size > shared; tries++) {
        if (other.size > shared && memcmp(old.start, other.start, shared) == 0) break;
        other = pick_token(input, text);
    }
    replace_span(input, old, other.start, other.size);
}

static void move_line(struct fuzz_input *input, bool puts_back) {
    struct span line = pick_line(input, whole(input));
    char *copy = fuzz_copy(line.start, line.size);
    replace_span(input, line, "", 0);
    if (puts_back) fuzz_replace(input, fuzz_pick_line(input), 0, copy, line.size);
    free(copy);
}

static void copy_line(struct fuzz_input *input) {
    struct span line = pick_line(input, donor(input));
    fuzz_replace(input, fuzz_pick_line(input), 0, line.start, line.size);
}

void fuzz_mutate_tokens(struct fuzz_input *input) {
    switch (fuzz_below(input, 8)) {
    case 0: move_line(input, false); break;
    case 1: move_line(input, true); break;
    case 2: copy_line(input); break;
    case 3:
    case 4:
    case 5: change_number(input); break;
    default: change_token(input); break;
    }
}

// Many times over, it finds limits on length and nesting.
static void insert_phrase(struct fuzz_input *input) {
    struct span text = donor(input), phrase = pick_token(input, text);
    size_t rest = (size_t)(text.start + text.size - phrase.start) - phrase.size;
    if (fuzz_below(input, 2)) phrase.size += fuzz_below(input, (rest < 16 ? rest : 16) + 1);
    char *copy = fuzz_copy(phrase.start, phrase.size);
    size_t at = (size_t)(pick_token(input, whole(input)).start - input->bytes);
    for (size_t count = fuzz_below(input, 32) ? 1 : fuzz_below(input, MOST_REPEATS); count--;)
        fuzz_replace(input, at, 0, copy, phrase.size);
    free(copy);
}

void fuzz_mutate_text(struct fuzz_input *input) {
    switch (fuzz_below(input, 5)) {
    case 0: fuzz_mutate_bytes(input); break;
    case 1: insert_phrase(input); break;
    default: fuzz_mutate_tokens(input); break;
    }
}

// Keeps every other field in its place.
void fuzz_mutate_fields(struct fuzz_input *input) {
    size_t width = (size_t)1 << fuzz_below(input, 4);
    if (input->size < width || !fuzz_below(input, 3)) {
        fuzz_mutate_bytes(input);
        return;
    }
    size_t at = fuzz_below(input, input->size - width + 1);
    if (fuzz_below(input, 2)) at -= at % width;
    uint64_t value = 0;
    memcpy(&value, input->bytes + at, width);
    switch (fuzz_below(input, 4)) {
    case 0: value += fuzz_below(input, 33) - 16; break;
    case 1: value = input->size - fuzz_below(input, at + 1); break;
    default: value = edge_number(input); break;
    }
    memcpy(input->bytes + at, &value, width);
}
