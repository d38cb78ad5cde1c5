// Short ways to build and run graphs, on top of fixture.h.
#pragma once

#include "runtime/graph/executable.h"
#include "runtime/graph/stream_capture.h"
#include "tests/runtime/fixture.h"

#define AFTER(...)                                                      \
    ((struct gpgpu_dependencies){(const uint64_t[]){__VA_ARGS__}, NULL, \
                                 sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)})
#define AT_START ((struct gpgpu_dependencies){0})

// Besides the basic kernels, these take (u64 first, u64 second):
//   append     makes the word at `first` ten times as large, and adds `second`
//   set        sets the condition `first` to `second`
//   countdown  takes 1 from the word at `second`, and sets the condition `first` to the rest
uint64_t graph_kernel(const char *name);

// It lasts until the next of these.
struct gpgpu_node kernel_node(uint64_t kernel, uint64_t first, uint64_t second);
struct gpgpu_node copy_node(uint64_t to, uint64_t from, uint64_t size);
struct gpgpu_node fill_node(uint64_t to, uint32_t word);

uint64_t new_graph(void);
enum gpgpu_status try_node(uint64_t graph, struct gpgpu_dependencies dependencies,
                           struct gpgpu_node parameters);
uint64_t add(uint64_t graph, struct gpgpu_dependencies dependencies, struct gpgpu_node parameters);
// A node that appends a digit to the word.
uint64_t add_digit(uint64_t graph, struct gpgpu_dependencies dependencies, _Atomic uint32_t *word,
                   unsigned digit);
struct gpgpu_node parameters_of(uint64_t node);
size_t node_count(uint64_t graph);
size_t edge_count(uint64_t graph);

uint64_t instantiate(uint64_t graph);
// In the legacy stream, and waits.
void run(uint64_t executable);
