// Holds a stream with a running kernel, to show that calls in the meantime do not wait for the device.
#pragma once

#include "tests/e2e/expect.h"

#include <future>

__global__ void wait_for_flag(volatile int *flag) {
    while (!*flag)
        continue;
}

class Hold {
  public:
    explicit Hold(cudaStream_t stream) : stream(stream) {
        CUDA(cudaMallocHost((void **)&flag, sizeof *flag));
        *flag = 0;
        wait_for_flag<<<1, 1, 0, stream>>>(flag);
        CUDA(cudaGetLastError());
        was_in_time = std::async(std::launch::async, [this, asked = release_asked.get_future()] {
            bool in_time = asked.wait_for(std::chrono::seconds(20)) == std::future_status::ready;
            *flag = 1;
            return in_time;
        });
    }

    // Lets the stream go on, and waits for it.
    void release() {
        release_asked.set_value();
        EXPECT(was_in_time.get());
        CUDA(cudaStreamSynchronize(stream));
        CUDA(cudaFreeHost((void *)flag));
    }

  private:
    cudaStream_t stream;
    volatile int *flag;
    std::promise<void> release_asked;
    std::future<bool> was_in_time;
};
