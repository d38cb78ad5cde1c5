// What several of the shim's tests use. Check runs each test in a process of its own, so nothing is undone.
#pragma once

// fill(u8 step, u32 *out) stores base + step * i at out[i] for each thread i of one block. `base` starts at
// 100, and `counter` is a managed variable that starts at 5.
extern const char fill_ptx[];

// Starts collecting what is written to stderr.
void messages_collect(void);
// How often `text` has appeared there.
int messages_count(const char *text);

// Opens a file in the build tree, given by its path from the top.
void *open_built(const char *path);
