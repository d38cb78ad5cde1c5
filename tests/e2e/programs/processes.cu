// Memory and events that two processes share. Each case forks before its first CUDA call.
// nvcc: -lineinfo -lcuda
// case: memory_handle
// case: event_handle
// case: event_in_graph
// case: shared_pool
// case: shared_mapping
// case: bad_handles
// stderr: cudaFree cannot free another process's memory
// stderr: cannot open its own IPC handle
// stderr: cannot open an IPC handle of process \d+: it has freed the original or ended
// case: closed_proc
// stderr: its descriptors in /proc are closed to this process
// case: recorder_dies
// stderr: another process recorded an interprocess event, and ended before
#include "tests/e2e/hold.h"

#include <cuda.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

const int COUNT = 64;
const size_t GRAIN = 2 << 20;
static int peer; // a socket to the other process

__global__ void count_up(int *values, int first) {
    values[GID] = first + GID;
}

__global__ void double_each(int *values) {
    values[GID] *= 2;
}

template <class T> void tell(T value) {
    EXPECT_EQ(write(peer, &value, sizeof value), sizeof value);
}

template <class T = bool> T hear() {
    T value;
    EXPECT_EQ(read(peer, &value, sizeof value), sizeof value);
    return value;
}

// Sends a descriptor and closes it, or with -1 receives one.
static int pass_descriptor(int descriptor = -1) {
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {}, byte = 0;
    iovec data = {&byte, 1};
    msghdr message = {nullptr, 0, &data, 1, control, sizeof control};
    cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = {CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    EXPECT_EQ(descriptor < 0 ? recvmsg(peer, &message, 0) : sendmsg(peer, &message, 0), 1);
    if (descriptor >= 0) close(descriptor);
    memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    return descriptor;
}

static void run_pair(void (*parent)(), void (*child)()) {
    int sockets[2], status;
    EXPECT(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0);
    pid_t process = fork();
    peer = sockets[!process];
    close(sockets[!!process]);
    CUDA(cudaFree(0));
    (process ? parent : child)();
    if (!process) exit(0);
    EXPECT_EQ(waitpid(process, &status, 0), process);
    EXPECT_EQ(status, 0);
}

static void offer(void *memory) {
    cudaIpcMemHandle_t handle;
    CUDA(cudaIpcGetMemHandle(&handle, memory));
    tell(handle);
}

static int *open_memory(cudaIpcMemHandle_t handle = hear<cudaIpcMemHandle_t>()) {
    int *values;
    CUDA(cudaIpcOpenMemHandle((void **)&values, handle, cudaIpcMemLazyEnablePeerAccess));
    return values;
}

static cudaEvent_t offer_event() {
    cudaEvent_t event;
    cudaIpcEventHandle_t handle;
    CUDA(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
    CUDA(cudaIpcGetEventHandle(&handle, event));
    tell(handle);
    return event;
}

static cudaEvent_t open_event() {
    cudaEvent_t event;
    CUDA(cudaIpcOpenEventHandle(&event, hear<cudaIpcEventHandle_t>()));
    return event;
}

// The parent has counted up in the first part. The child doubles that, and fills the second part.
static void do_childs_part(int *values) {
    double_each<<<1, COUNT>>>(values);
    count_up<<<1, COUNT>>>(values + COUNT, 1000);
    SYNC();
}

static void expect_childs_part(int *values) {
    hear();
    EXPECT_EACH(values, 2 * COUNT, i < COUNT ? 2 * i : 1000 + i - COUNT);
}

void memory_handle() {
    run_pair(
        [] {
            int *values;
            CUDA(cudaMalloc(&values, 3 << 20));
            count_up<<<1, COUNT>>>(values, 0);
            SYNC();
            offer(values + 5);
            expect_childs_part(values);
            CUDA(cudaFree(values));
        },
        [] {
            auto handle = hear<cudaIpcMemHandle_t>();
            int *values = open_memory(handle);
            EXPECT_EQ(open_memory(handle), values);
            void *other;
            EXPECT_EQ(cudaIpcOpenMemHandle(&other, handle, 0), cudaErrorInvalidValue);
            cudaGetLastError();
            CUDA(cudaIpcCloseMemHandle(values));
            size_t size;
            CUDA(cuMemGetAddressRange(nullptr, &size, (CUdeviceptr)values));
            EXPECT(size >= 3 << 20);
            do_childs_part(values);
            CUDA(cudaIpcCloseMemHandle(values));
            tell(true);
        });
}

// Only the events order the three kernels, and the first is held until all are queued.
void event_handle() {
    run_pair(
        [] {
            int *values = zeros<int>(COUNT);
            cudaStream_t first, last;
            CUDA(cudaStreamCreate(&first));
            CUDA(cudaStreamCreate(&last));
            offer(values);
            cudaEvent_t written = offer_event(), doubled = open_event();
            Hold hold(first);
            count_up<<<1, COUNT, 0, first>>>(values, 1);
            CUDA(cudaEventRecord(written, first));
            tell(true);
            hear();
            CUDA(cudaStreamWaitEvent(last, doubled));
            double_each<<<1, COUNT, 0, last>>>(values);
            EXPECT_EQ(cudaEventQuery(doubled), cudaErrorNotReady);
            hold.release();
            EXPECT_EACH(values, COUNT, 4 * (1 + i));
            hear();
            CUDA(cudaFree(values));
            tell(true);
        },
        [] {
            int *values = open_memory();
            cudaEvent_t written = open_event(), doubled = offer_event();
            cudaStream_t waiting, other;
            CUDA(cudaStreamCreate(&waiting));
            CUDA(cudaStreamCreate(&other));
            int *own = zeros<int>(COUNT);
            hear();
            EXPECT_EQ(cudaEventQuery(written), cudaErrorNotReady);
            CUDA(cudaStreamWaitEvent(waiting, written));
            double_each<<<1, COUNT, 0, waiting>>>(values);
            CUDA(cudaEventRecord(doubled, waiting));
            count_up<<<1, COUNT, 0, other>>>(own, 0);
            CUDA(cudaStreamSynchronize(other));
            tell(true);
            CUDA(cudaEventSynchronize(written));
            CUDA(cudaStreamSynchronize(waiting));
            CUDA(cudaIpcCloseMemHandle(values));
            CUDA(cudaFree(own));
            tell(true);
            hear();
        });
}

void event_in_graph() {
    run_pair(
        [] {
            cudaEvent_t event = offer_event();
            cudaGraph_t graph;
            cudaGraphNode_t node;
            cudaGraphExec_t executable;
            CUDA(cudaGraphCreate(&graph, 0));
            CUDA(cudaGraphAddEventRecordNode(&node, graph, nullptr, 0, event));
            CUDA(cudaGraphInstantiate(&executable, graph));
            Hold hold(0);
            CUDA(cudaGraphLaunch(executable, 0));
            tell(true);
            hear();
            hold.release();
            hear();
        },
        [] {
            cudaEvent_t event = open_event();
            hear();
            EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);
            tell(true);
            CUDA(cudaEventSynchronize(event));
            tell(true);
        });
}

void shared_pool() {
    run_pair(
        [] {
            cudaMemPoolProps properties = {cudaMemAllocationTypePinned,
                                           cudaMemHandleTypePosixFileDescriptor,
                                           {cudaMemLocationTypeDevice, 0}};
            cudaMemPool_t pool;
            CUDA(cudaMemPoolCreate(&pool, &properties));
            int descriptor, *earlier, *values;
            CUDA(cudaMemPoolExportToShareableHandle(&descriptor, pool, properties.handleTypes, 0));
            pass_descriptor(descriptor);
            CUDA(cudaMallocFromPoolAsync(&earlier, 5000, pool, 0));
            CUDA(cudaMallocFromPoolAsync(&values, 2 * COUNT * sizeof *values, pool, 0));
            count_up<<<1, COUNT>>>(values, 0);
            SYNC();
            cudaMemPoolPtrExportData data;
            CUDA(cudaMemPoolExportPointer(&data, values));
            tell(data);
            expect_childs_part(values);
            CUDA(cudaFreeAsync(values, 0));
            CUDA(cudaFreeAsync(earlier, 0));
            CUDA(cudaMemPoolDestroy(pool));
            SYNC();
        },
        [] {
            cudaMemPool_t pool;
            int descriptor = pass_descriptor(), *values;
            CUDA(cudaMemPoolImportFromShareableHandle(&pool, (void *)(intptr_t)descriptor,
                                                      cudaMemHandleTypePosixFileDescriptor, 0));
            close(descriptor);
            cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
            CUDA(cudaMemPoolSetAccess(pool, &access, 1));
            EXPECT(cudaMallocFromPoolAsync(&values, 8, pool, 0) != cudaSuccess);
            cudaGetLastError();
            auto data = hear<cudaMemPoolPtrExportData>();
            CUDA(cudaMemPoolImportPointer((void **)&values, pool, &data));
            void *again;
            CUDA(cudaMemPoolImportPointer(&again, pool, &data));
            EXPECT(again == values);
            do_childs_part(values);
            CUDA(cudaFreeAsync(values, 0));
            SYNC();
            CUDA(cudaMemPoolDestroy(pool));
            tell(true);
        });
}

static int *map_and_release(CUmemGenericAllocationHandle handle) {
    CUdeviceptr start;
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUDA(cuMemAddressReserve(&start, GRAIN, 0, 0, 0));
    CUDA(cuMemMap(start, GRAIN, 0, handle, 0));
    CUDA(cuMemSetAccess(start, GRAIN, &access, 1));
    CUDA(cuMemRelease(handle));
    return (int *)start;
}

void shared_mapping() {
    run_pair(
        [] {
            CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                              CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                              {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
            CUmemGenericAllocationHandle handle;
            CUDA(cuMemCreate(&handle, GRAIN, &properties, 0));
            int *values = map_and_release(handle), descriptor;
            count_up<<<1, COUNT>>>(values, 0);
            SYNC();
            CUDA(cuMemRetainAllocationHandle(&handle, values));
            CUDA(cuMemExportToShareableHandle(&descriptor, handle, properties.requestedHandleTypes, 0));
            CUDA(cuMemRelease(handle));
            pass_descriptor(descriptor);
            expect_childs_part(values);
            CUDA(cuMemUnmap((CUdeviceptr)values, GRAIN));
        },
        [] {
            CUmemGenericAllocationHandle handle;
            int descriptor = pass_descriptor();
            CUDA(cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)descriptor,
                                                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
            close(descriptor);
            int *values = map_and_release(handle);
            do_childs_part(values);
            CUDA(cuMemUnmap((CUdeviceptr)values, GRAIN));
            tell(true);
        });
}

void bad_handles() {
    run_pair(
        [] {
            int *values = zeros<int>(1 << 20), *other;
            cudaIpcMemHandle_t handle;
            CUDA(cudaMallocManaged(&other, 8));
            EXPECT_EQ(cudaIpcGetMemHandle(&handle, other), cudaErrorInvalidValue);
            EXPECT_EQ(cudaIpcGetMemHandle(&handle, &handle), cudaErrorInvalidValue);
            EXPECT_EQ(cudaIpcCloseMemHandle(values), cudaErrorInvalidValue);
            cudaEvent_t event;
            cudaIpcEventHandle_t event_handle;
            CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
            EXPECT_EQ(cudaIpcGetEventHandle(&event_handle, event), cudaErrorInvalidResourceHandle);
            CUDA(cudaIpcGetMemHandle(&handle, values));
            EXPECT_EQ(cudaIpcOpenMemHandle((void **)&other, handle, cudaIpcMemLazyEnablePeerAccess),
                      cudaErrorDeviceUninitialized);
            tell(handle);
            hear();
            CUDA(cudaFree(values));
            tell(handle);
        },
        [] {
            void *memory;
            memory = open_memory();
            EXPECT_EQ(cudaFree(memory), cudaErrorInvalidValue);
            CUDA(cudaIpcCloseMemHandle(memory));
            tell(true);
            EXPECT_EQ(cudaIpcOpenMemHandle(&memory, {}, cudaIpcMemLazyEnablePeerAccess),
                      cudaErrorInvalidValue);
            EXPECT(cudaIpcOpenMemHandle(&memory, hear<cudaIpcMemHandle_t>(),
                                        cudaIpcMemLazyEnablePeerAccess) != cudaSuccess);
            CUmemGenericAllocationHandle handle;
            EXPECT(cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)peer,
                                                  CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) != CUDA_SUCCESS);
        });
}

// To a process without privileges, one that cannot dump core looks like another user's.
void closed_proc() {
    run_pair(
        [] {
            EXPECT_EQ(prctl(PR_SET_DUMPABLE, 0), 0);
            offer(zeros<int>(COUNT));
            hear();
        },
        [] {
            __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
            __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
            EXPECT_EQ(syscall(SYS_capset, &header, none), 0);
            void *memory;
            EXPECT_EQ(
                cudaIpcOpenMemHandle(&memory, hear<cudaIpcMemHandle_t>(), cudaIpcMemLazyEnablePeerAccess),
                cudaErrorInvalidResourceHandle);
            tell(true);
        });
}

void recorder_dies() {
    run_pair(
        [] {
            cudaEvent_t event = offer_event();
            hear();
            CUDA(cudaStreamWaitEvent(0, event));
            tell(true);
            EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
        },
        [] {
            cudaEvent_t event = open_event();
            Hold hold(0);
            CUDA(cudaEventRecord(event));
            tell(true);
            hear();
            _exit(0);
        });
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {CASE(memory_handle), CASE(event_handle), CASE(event_in_graph), CASE(shared_pool),
                     CASE(shared_mapping), CASE(bad_handles), CASE(closed_proc), CASE(recorder_dies)});
}
