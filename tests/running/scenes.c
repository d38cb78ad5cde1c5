#include "tests/running/scenes.h"

#include <string.h>

enum { BLOCKS = 2, THREADS = 32, WORDS = BLOCKS * THREADS, SIZE = WORDS * sizeof(unsigned), PTX_INPUT = 1 };

static const struct abi_dim3 grid = {BLOCKS, 1, 1}, block = {THREADS, 1, 1};

static void launch(uint64_t kernel, uint64_t stream, uint64_t out, void *value) {
    void *arguments[] = {&out, value};
    CALL(cudaLaunchKernel(kernel, grid, block, arguments, 0, stream));
}

static void fill(struct actor *actor, uint64_t stream, uint64_t out) {
    launch(actor->stage->fill, stream, out, &actor->value);
}

static void read_back(uint64_t stream, uint64_t address, unsigned *words, size_t size) {
    CALL(cudaMemcpyAsync((uintptr_t)words, address, size, COPY_DEFAULT, stream));
    CALL(cudaStreamSynchronize(stream));
}

static void expect_words(const unsigned *words, unsigned first) {
    if (words[0] == UINT32_MAX && call_needs_repeating(OUT_OF_MEMORY, "a child launch"))
        call_conclude(OUT_OF_MEMORY, "a child launch");
    for (unsigned index = 0; index < WORDS; index++)
        EXPECT(words[index] == first + index);
}

static void expect_filled(uint64_t stream, uint64_t address, unsigned first) {
    unsigned words[WORDS];
    read_back(stream, address, words, SIZE);
    expect_words(words, first);
}

static uint64_t allocate(void) {
    uint64_t address;
    CALL(cudaMalloc(&address, SIZE));
    return address;
}

static void expect_and_free(const struct actor *actor, uint64_t address) {
    expect_filled(actor->stream, address, actor->value);
    CALL(cudaFree(address));
}

static uint64_t create_pool(int device) {
    uint64_t pool;
    CALL(cudaMemPoolCreate(&pool, &(struct abi_pool_properties){PINNED, .location = {ON_DEVICE, device}}));
    return pool;
}

static void count_call(void *calls) {
    ++*(unsigned *)calls;
}

// ---- The scenes

static void play_streams(struct actor *actor) {
    uint64_t stream, event, out = allocate();
    unsigned calls = 0;
    CALL(cudaStreamCreateWithFlags(&stream, NON_BLOCKING));
    CALL(cudaEventCreate(&event));
    CALL(cudaMemsetAsync(out, 0, SIZE, stream));
    fill(actor, stream, out);
    CALL(cudaLaunchHostFunc(stream, count_call, &calls));
    CALL(cudaEventRecord(event, stream));
    CALL(cudaStreamDestroy(stream));
    CALL(cudaStreamWaitEvent(actor->stream, event, 0));
    CALL(cudaEventDestroy(event));
    expect_and_free(actor, out);
    EXPECT(calls == 1);
}

static int unless_busy(int error) {
    return error == NOT_READY ? 0 : error;
}

static void play_sharing(struct actor *actor) {
    struct stage *stage = actor->stage;
    uint64_t out;
    CALL(cudaMallocFromPoolAsync(&out, SIZE, stage->pool, stage->stream));
    fill(actor, stage->stream, out);
    CALL(cudaEventRecord(stage->event, stage->stream));
    actor_tally(actor);
    CALL(cudaGraphLaunch(stage->tally_graph, actor->stream));
    atomic_fetch_add_explicit(&stage->tallies, 1, memory_order_relaxed);
    CALL(unless_busy(cudaEventQuery(stage->event)));
    CALL(unless_busy(cudaStreamQuery(stage->stream)));
    // Whichever record this waits for comes after the kernel.
    CALL(cudaEventSynchronize(stage->event));
    expect_filled(actor->stream, out, actor->value);
    CALL(cudaFreeAsync(out, actor->stream));
    CALL(cudaMemPoolTrimTo(stage->pool, 0));
}

static void play_host_memory(struct actor *actor) {
    uint64_t managed, pinned;
    unsigned registered[WORDS];
    CALL(cudaMallocManaged(&managed, SIZE, ATTACH_GLOBAL));
    CALL(cudaMallocHost(&pinned, SIZE));
    CALL(cudaHostRegister(registered, SIZE, 0));
    fill(actor, actor->stream, managed);
    CALL(cudaMemcpyAsync(pinned, managed, SIZE, COPY_DEFAULT, actor->stream));
    read_back(actor->stream, pinned, registered, SIZE);
    expect_words(registered, actor->value);
    CALL(cudaHostUnregister(registered));
    CALL(cudaFreeHost(pinned));
    CALL(cudaFree(managed));
}

static void play_pools(struct actor *actor) {
    uint64_t pool = create_pool(actor->stage->device), first, second;
    CALL(cudaMallocFromPoolAsync(&first, SIZE, pool, actor->stream));
    CALL(cudaMallocAsync(&second, SIZE, actor->stream));
    fill(actor, actor->stream, first);
    CALL(cudaMemcpyAsync(second, first, SIZE, COPY_DEFAULT, actor->stream));
    CALL(cudaFreeAsync(first, actor->stream));
    CALL(cudaMemPoolDestroy(pool));
    expect_and_free(actor, second);
}

static void play_mappings(struct actor *actor) {
    struct abi_location device = {ON_DEVICE, actor->stage->device};
    uint64_t address, memory;
    CALL(cuMemAddressReserve(&address, PAGE_OF_MAPPINGS, 0, 0, 0));
    CALL(cuMemCreate(&memory, PAGE_OF_MAPPINGS, &(struct abi_physical_properties){PINNED, .location = device},
                     0));
    CALL(cuMemMap(address, PAGE_OF_MAPPINGS, 0, memory, 0));
    CALL(cuMemRelease(memory));
    CALL(cuMemSetAccess(address, PAGE_OF_MAPPINGS, &(struct abi_access){device, READ_AND_WRITE}, 1));
    fill(actor, actor->stream, address);
    expect_filled(actor->stream, address, actor->value);
    CALL(cuMemUnmap(address, PAGE_OF_MAPPINGS));
    CALL(cuMemAddressFree(address, PAGE_OF_MAPPINGS));
}

static uint64_t fill_from_module(const void *image, uint64_t stream, uint64_t out, unsigned value) {
    uint64_t module, function, variable;
    unsigned bias = 3, rest = value - bias;
    CALL(cuModuleLoadData(&module, image));
    CALL(cuModuleGetFunction(&function, module, "fill"));
    CALL(cuModuleGetGlobal_v2(&variable, NULL, module, "bias"));
    CALL(cudaMemcpyAsync(variable, (uintptr_t)&bias, sizeof bias, COPY_DEFAULT, stream));
    CALL(cuLaunchKernel(function, BLOCKS, 1, 1, THREADS, 1, 1, 0, stream, (void *[]){&out, &rest}, NULL));
    return module;
}

static void play_modules(struct actor *actor) {
    uint64_t link, out = allocate();
    void *image;
    size_t size;
    CALL(cuLinkCreate_v2(0, NULL, NULL, &link));
    CALL(cuLinkAddData_v2(link, PTX_INPUT, scene_ptx, strlen(scene_ptx) + 1, "scenes", 0, NULL, NULL));
    CALL(cuLinkComplete(link, &image, &size));
    uint64_t module = fill_from_module(image, actor->stream, out, actor->value);
    CALL(cuLinkDestroy(link));
    expect_and_free(actor, out);
    CALL(cuModuleUnload(module));
}

static void play_libraries(struct actor *actor) {
    uint64_t library, kernel, out = allocate();
    CALL(cudaLibraryLoadData(&library, scene_ptx, NULL, NULL, 0, NULL, NULL, 0));
    CALL(cudaLibraryGetKernel(&kernel, library, "fill"));
    launch(kernel, actor->stream, out, &actor->value);
    expect_and_free(actor, out);
    CALL(cudaLibraryUnload(library));
}

static void play_textures(struct actor *actor) {
    uint64_t array, texture, out = allocate();
    size_t size = sizeof actor->value;
    CALL(cudaMallocArray(&array, &(struct abi_channel_format){32, .kind = UNSIGNED_CHANNEL}, 1, 1, 0));
    CALL(cudaMemcpy2DToArrayAsync(array, 0, 0, &actor->value, size, size, 1, COPY_DEFAULT, actor->stream));
    struct abi_cudart_resource resource[2] = {{ARRAY_RESOURCE, .storage = array}}; // and CUDA 13's padding
    CALL(cudaCreateTextureObject(&texture, resource, &(struct abi_cudart_sampling){0}, NULL));
    launch(actor->stage->fetch, actor->stream, out, &texture);
    expect_and_free(actor, out);
    CALL(cudaDestroyTextureObject(texture));
    CALL(cudaFreeArray(array));
}

static uint64_t graph_of_kernel(uint64_t kernel, void **arguments) {
    uint64_t graph, node;
    CALL(cudaGraphCreate(&graph, 0));
    CALL(cudaGraphAddKernelNode(&node, graph, NULL, 0,
                                &(struct abi_kernel_node){kernel, grid, block, .arguments = arguments}));
    return graph;
}

static void play_graphs(struct actor *actor) {
    uint64_t graph, clone, first, second, executable, out = allocate();
    uint64_t child = graph_of_kernel(actor->stage->fill, (void *[]){&out, &actor->value});
    unsigned calls = 0;
    CALL(cudaGraphCreate(&graph, 0));
    CALL(cudaGraphAddChildGraphNode(&first, graph, NULL, 0, child));
    CALL(cudaGraphAddHostNode(&second, graph, &first, 1, &(struct abi_host_node){count_call, &calls}));
    CALL(cudaGraphClone(&clone, graph));
    CALL(cudaGraphInstantiate(&executable, graph, 0));
    CALL(cudaGraphLaunch(executable, actor->stream));
    CALL(cudaGraphExecUpdate(executable, clone, &(struct abi_update_result){0}));
    CALL(cudaGraphLaunch(executable, actor->stream));
    CALL(cudaGraphExecDestroy(executable));
    CALL(cudaGraphDestroy(child));
    CALL(cudaGraphDestroy(graph));
    CALL(cudaGraphDestroy(clone));
    expect_and_free(actor, out);
    EXPECT(calls == 2);
}

static void play_captures(struct actor *actor) {
    uint64_t side, event, inner, graph, executable, out = allocate(), stream = actor->stream;
    CALL(cudaStreamCreateWithFlags(&side, NON_BLOCKING));
    CALL(cudaEventCreate(&event));
    CALL(cudaStreamBeginCapture(stream, CAPTURE_RELAXED));
    CALL(cudaMallocAsync(&inner, SIZE, stream));
    CALL(cudaEventRecord(event, stream));
    CALL(cudaStreamWaitEvent(side, event, 0));
    fill(actor, side, inner);
    CALL(cudaEventRecord(event, side));
    CALL(cudaStreamWaitEvent(stream, event, 0));
    CALL(cudaMemcpyAsync(out, inner, SIZE, COPY_DEFAULT, stream));
    CALL(cudaFreeAsync(inner, stream));
    CALL(cudaStreamEndCapture(stream, &graph));
    CALL(cudaGraphInstantiate(&executable, graph, 0));
    CALL(cudaGraphLaunch(executable, stream));
    expect_and_free(actor, out);
    CALL(cudaGraphExecDestroy(executable));
    CALL(cudaGraphDestroy(graph));
    CALL(cudaEventDestroy(event));
    CALL(cudaStreamDestroy(side));
}

static void play_children(struct actor *actor) {
    uint64_t out = allocate();
    launch(actor->stage->parent, actor->stream, out, &actor->value);
    expect_and_free(actor, out);
}

static void play_heap(struct actor *actor) {
    uint64_t out = allocate();
    launch(actor->stage->scratch, actor->stream, out, &actor->value);
    expect_and_free(actor, out);
}

// The context takes its module, stream and memory with it.
static void play_contexts(struct actor *actor) {
    uint64_t context, stream, out;
    CALL(cuCtxCreate_v2(&context, 0, actor->stage->device));
    CALL(cuStreamCreate(&stream, NON_BLOCKING));
    CALL(cuMemAlloc_v2(&out, SIZE));
    fill_from_module(scene_ptx, stream, out, actor->value);
    expect_filled(stream, out, actor->value);
    CALL(cuCtxDestroy_v2(context));
}

static void play_devices(struct actor *actor) {
    if (!actor->spare_device) return;
    uint64_t out = allocate();
    CALL(cudaSetDevice(actor->spare_device));
    uint64_t remote = allocate();
    fill(actor, 0, remote);
    CALL(cudaMemcpyPeerAsync(out, actor->stage->device, remote, actor->spare_device, SIZE, 0));
    CALL(cudaStreamSynchronize(0));
    CALL(cudaDeviceReset());
    CALL(cudaSetDevice(actor->stage->device));
    expect_and_free(actor, out);
}

#define SCENE(name) \
    { #name, play_##name }

const struct scene scenes[] = {
    SCENE(streams),  SCENE(sharing),   SCENE(host_memory), SCENE(pools),   SCENE(mappings),
    SCENE(modules),  SCENE(libraries), SCENE(textures),    SCENE(graphs),  SCENE(captures),
    SCENE(children), SCENE(heap),      SCENE(contexts),    SCENE(devices), {0},
};

// ---- Stages and actors

void stage_open(struct stage *stage, int device) {
    *stage = (struct stage){.device = device};
    CALL(cudaSetDevice(device));
    CALL(cudaLibraryLoadData(&stage->library, scene_ptx, NULL, NULL, 0, NULL, NULL, 0));
    CALL(cudaLibraryGetKernel(&stage->fill, stage->library, "fill"));
    CALL(cudaLibraryGetKernel(&stage->tally, stage->library, "tally"));
    CALL(cudaLibraryGetKernel(&stage->fetch, stage->library, "fetch"));
    CALL(cudaLibraryGetKernel(&stage->parent, stage->library, "parent"));
    CALL(cudaLibraryGetKernel(&stage->scratch, stage->library, "scratch"));
    CALL(cudaStreamCreateWithFlags(&stage->stream, NON_BLOCKING));
    CALL(cudaEventCreate(&stage->event));
    stage->pool = create_pool(device);
    stage->counter = allocate();
    CALL(cudaMemsetAsync(stage->counter, 0, SIZE, stage->stream));
    CALL(cudaStreamSynchronize(stage->stream));
    uint64_t graph = graph_of_kernel(stage->tally, (void *[]){&stage->counter});
    CALL(cudaGraphInstantiate(&stage->tally_graph, graph, 0));
    CALL(cudaGraphDestroy(graph));
}

void stage_close(struct stage *stage) {
    unsigned count;
    CALL(cudaSetDevice(stage->device));
    read_back(stage->stream, stage->counter, &count, sizeof count);
    EXPECT(count == stage->tallies * WORDS);
    CALL(cudaDeviceReset());
    CALL(cudaLibraryUnload(stage->library));
}

struct actor actor_enter(struct stage *stage, unsigned value) {
    struct actor actor = {.stage = stage, .value = value};
    CALL(cudaSetDevice(stage->device));
    CALL(cudaStreamCreateWithFlags(&actor.stream, NON_BLOCKING));
    return actor;
}

void actor_play(struct actor *actor, const struct scene *scene) {
    actor->value += WORDS;
    scene->play(actor);
}

void actor_leave(const struct actor *actor) {
    CALL(cudaStreamSynchronize(actor->stream));
    CALL(cudaStreamDestroy(actor->stream));
}

void actor_tally(const struct actor *actor) {
    launch(actor->stage->tally, actor->stream, actor->stage->counter, NULL);
    atomic_fetch_add_explicit(&actor->stage->tallies, 1, memory_order_relaxed);
}
