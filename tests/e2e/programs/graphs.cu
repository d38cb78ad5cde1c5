// nvcc: -lineinfo
// nvcc 12: --default-stream per-thread
// Graphs through the runtime API: built by hand, captured and updated, with every kind of node.
// case: topology
// stderr: cannot write the graph to /no/such/folder
// case: work
// case: copies
// case: parameters
// case: events
// case: updates
// case: captures
// case: overlap
// case: capture_errors
// case: memory
// stderr: has not been freed since its last launch
// case: conditionals
// case: user_objects
#include "tests/e2e/programs/graphs/captures.h"
#include "tests/e2e/programs/graphs/nodes.h"
#include "tests/e2e/programs/graphs/resources.h"

int main(int argc, char **argv) {
    number = zeros<int>(1);
    CUDA(cudaStreamCreate(&stream));
    CUDA(cudaStreamCreate(&other));
    SYNC();
    return run_case(argc, argv,
                    {CASE(topology), CASE(work), CASE(copies), CASE(parameters), CASE(events), CASE(updates),
                     CASE(captures), CASE(overlap), CASE(capture_errors), CASE(memory), CASE(conditionals),
                     CASE(user_objects)});
}
