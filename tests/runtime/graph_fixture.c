#include "tests/runtime/graph_fixture.h"

#define PARAMETERS                                                                                          \
    "(.param .u64 first, .param .u64 second) {\n.reg .u64 a, b; .reg .u32 v, w;\nld.param.u64 a, [first]; " \
    "ld.param.u64 b, [second];\n"
#define SET_CONDITION                                                                  \
    "{ .param .b64 h; .param .b32 x; st.param.b64 [h], a; st.param.b32 [x], v;\ncall " \
    "cudaGraphSetConditional, (h, x); }\n"

static const char kernels[] = PTX_HEADER
    ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);\n"
    ".entry append" PARAMETERS "ld.u32 v, [a]; cvt.u32.u64 w, b; mad.lo.u32 v, v, 10, w; st.u32 [a], v; }\n"
    ".entry set" PARAMETERS "cvt.u32.u64 v, b;\n" SET_CONDITION "}\n"
    ".entry countdown" PARAMETERS "ld.u32 v, [b]; sub.u32 v, v, 1; st.u32 [b], v;\n" SET_CONDITION "}\n";

uint64_t graph_kernel(const char *name) {
    return kernel_of(load(kernels), name);
}

struct gpgpu_node kernel_node(uint64_t kernel, uint64_t first, uint64_t second) {
    static uint64_t values[2];
    static void *const arguments[] = {&values[0], &values[1]};
    values[0] = first;
    values[1] = second;
    return (struct gpgpu_node){
        GPGPU_NODE_KERNEL,
        .launch = {.kernel = kernel, .grid = {1, 1, 1}, .block = {1, 1, 1}, .arguments = arguments}};
}

struct gpgpu_node copy_node(uint64_t to, uint64_t from, uint64_t size) {
    return (struct gpgpu_node){
        GPGPU_NODE_COPY,
        .copy = {.destination = {.address = to}, .source = {.address = from}, .extent = {size, 1, 1}}};
}

struct gpgpu_node fill_node(uint64_t to, uint32_t word) {
    return (struct gpgpu_node){
        GPGPU_NODE_FILL,
        .fill = {.destination = {.address = to}, .extent = {4, 1, 1}, .value = word, .value_size = 4}};
}

uint64_t new_graph(void) {
    uint64_t graph;
    OK(gpgpu_graph_create(gpu, &graph));
    return graph;
}

enum gpgpu_status try_node(uint64_t graph, struct gpgpu_dependencies dependencies,
                           struct gpgpu_node parameters) {
    uint64_t node;
    return gpgpu_graph_add_node(gpu, graph, dependencies, &parameters, &node);
}

uint64_t add(uint64_t graph, struct gpgpu_dependencies dependencies, struct gpgpu_node parameters) {
    uint64_t node;
    OK(gpgpu_graph_add_node(gpu, graph, dependencies, &parameters, &node));
    return node;
}

uint64_t add_digit(uint64_t graph, struct gpgpu_dependencies dependencies, _Atomic uint32_t *word,
                   unsigned digit) {
    return add(graph, dependencies, kernel_node(graph_kernel("append"), (uint64_t)word, digit));
}

struct gpgpu_node parameters_of(uint64_t node) {
    struct gpgpu_node parameters;
    OK(gpgpu_node_get(gpu, node, &parameters));
    return parameters;
}

size_t node_count(uint64_t graph) {
    size_t count;
    OK(gpgpu_graph_nodes(gpu, graph, false, NULL, &count));
    return count;
}

size_t edge_count(uint64_t graph) {
    struct gpgpu_edge_query query = {0};
    OK(gpgpu_graph_edges(gpu, graph, &query));
    return query.count;
}

uint64_t instantiate(uint64_t graph) {
    uint64_t executable;
    struct gpgpu_graph_verdict verdict;
    OK(gpgpu_graph_instantiate(gpu, graph, (struct gpgpu_executable_options){0}, &verdict, &executable));
    return executable;
}

void run(uint64_t executable) {
    OK(gpgpu_executable_launch(gpu, executable, GPGPU_LEGACY_STREAM));
    OK(gpgpu_context_synchronize(gpu));
}
