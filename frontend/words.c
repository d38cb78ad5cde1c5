#include "frontend/words.h"

#include <string.h>

enum { FIRST_CAPACITY = 512, MOST_DIGITS = 10, FIRST_RUN = 16, MOST_SPARSITY = 8 };

struct ptx_word_slot {
    uint64_t hash;
    struct ptx_word *word;
};

struct ptx_word_run {
    struct ptx_word **words; // by number; NULL where one has not been seen
    uint32_t capacity;
    uint64_t misses; // which pay for its growth, so that its size is linear in the text's
};

static uint64_t mix(uint64_t hash) {
    hash *= 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

// One-to-one for texts of the same length up to eight bytes, so those need no comparison.
static uint64_t hash_text(const char *text, size_t length) {
    uint64_t hash = length, chunk = 0;
    if (length < sizeof chunk) {
        uint32_t ends[2] = {0};
        if (length >= sizeof *ends) {
            memcpy(&ends[0], text, sizeof *ends);
            memcpy(&ends[1], text + length - sizeof *ends, sizeof *ends);
        }
        for (size_t i = 0; length < sizeof *ends && i < length; i++)
            ends[0] = ends[0] << 8 | (unsigned char)text[i];
        return mix((uint64_t)ends[1] << 32 | ends[0]);
    }
    for (size_t at = 0; at + sizeof chunk < length; at += sizeof chunk) {
        memcpy(&chunk, text + at, sizeof chunk);
        hash = mix(hash ^ chunk);
    }
    memcpy(&chunk, text + length - sizeof chunk, sizeof chunk);
    return mix(hash ^ chunk);
}

static size_t first_slot(const struct ptx_words *words, uint64_t hash) {
    return mix(hash) & (words->capacity - 1);
}

static void place(struct ptx_words *words, struct ptx_word_slot slot) {
    size_t at = first_slot(words, slot.hash);
    while (words->slots[at].word)
        at = (at + 1) & (words->capacity - 1);
    words->slots[at] = slot;
}

static void grow(struct ptx_words *words) {
    struct ptx_words old = *words;
    words->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    words->slots = PTX_NEW(words->scratch, struct ptx_word_slot, words->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].word) place(words, old.slots[i]);
}

// A stem ends in no digit, so interning it recurses no further.
static void split_number(struct ptx_words *words, struct ptx_word *word) {
    size_t start = word->length;
    while (start && word->text[start - 1] >= '0' && word->text[start - 1] <= '9')
        start--;
    if (!start || start == word->length || word->length - start > MOST_DIGITS) return;
    uint64_t number = 0;
    for (size_t i = start; i < word->length; i++)
        number = number * 10 + (word->text[i] - '0');
    if (number > UINT32_MAX) return;
    word->number = (uint32_t)number;
    word->padded = word->text[start] == '0' && start + 1 < word->length;
    word->stem = ptx_intern(words, word->text, start);
}

__attribute__((noinline)) static struct ptx_word *add(struct ptx_words *words, const char *text,
                                                      size_t length, uint64_t hash) {
    if (words->count++ >= words->capacity / 2) grow(words);
    struct ptx_word *word = PTX_NEW(words->scratch, struct ptx_word, 1);
    word->text = ptx_arena_string(words->texts, text, length);
    word->length = (uint32_t)length;
    place(words, (struct ptx_word_slot){hash, word});
    split_number(words, word);
    return word;
}

struct ptx_word *ptx_intern(struct ptx_words *words, const char *text, size_t length) {
    uint64_t hash = hash_text(text, length);
    if (!words->slots) grow(words);
    for (size_t at = first_slot(words, hash); words->slots[at].word; at = (at + 1) & (words->capacity - 1)) {
        struct ptx_word *word = words->slots[at].word;
        if (words->slots[at].hash == hash && word->length == length &&
            (length <= sizeof hash || !memcmp(word->text, text, length)))
            return word;
    }
    return add(words, text, length, hash);
}

static void add_to_run(struct ptx_words *words, struct ptx_word *word) {
    if (!word->stem->run) word->stem->run = PTX_NEW(words->scratch, struct ptx_word_run, 1);
    struct ptx_word_run *run = word->stem->run;
    if (word->number > FIRST_RUN + MOST_SPARSITY * ++run->misses) return;
    while (word->number >= run->capacity)
        run->words = ptx_arena_grow(words->scratch, run->words, &run->capacity, sizeof *run->words);
    run->words[word->number] = word;
}

struct ptx_word *ptx_intern_register(struct ptx_words *words, const char *text, size_t length) {
    size_t start = length;
    uint64_t number = 0;
    for (uint64_t weight = 1; start && text[start - 1] >= '0' && text[start - 1] <= '9'; weight *= 10)
        number += weight * (text[--start] - '0');
    if (!start || start == length || length - start > MOST_DIGITS || text[start] == '0')
        return ptx_intern(words, text, length);
    const struct ptx_word_run *run = ptx_intern(words, text, start)->run;
    if (run && number < run->capacity && run->words[number]) return run->words[number];
    struct ptx_word *word = ptx_intern(words, text, length);
    if (word->stem) add_to_run(words, word);
    return word;
}
