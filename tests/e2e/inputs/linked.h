// What linked_main.cu uses of linked_part.cu, and what both define.
#pragma once

struct Shape {
    __device__ virtual int area() const = 0;
};

extern __device__ int table[];
extern __constant__ int weights[4];
extern __shared__ int scratch[];
extern __managed__ int visits;
extern __device__ int (*chosen)(int);
extern __device__ int *outsider; // points at a variable of the main file

__device__ int scaled(int x);
__device__ int scratch_sum(int count);
__device__ int tick_there();
__device__ void store(int *to, int value);
__device__ Shape *make_square(int side);

// One copy for the whole program.
template <class T> __device__ __noinline__ T tick() {
    static T ticks;
    return ++ticks;
}
