// The library half of a program built with -rdc=true.
#include "tests/e2e/inputs/linked.h"

extern __device__ int home;
static __device__ int factor = 5;
__device__ int table[] = {10, 20, 30};
__constant__ int weights[4] = {1, 2, 3, 4};
__managed__ int visits = 7;
__device__ int *outsider = &home;
__device__ int (*chosen)(int) = scaled;

static __device__ __noinline__ int helper(int x) {
    return x * factor;
}

__device__ int scaled(int x) {
    int product = helper(x);
    return product; // break here
}

__device__ int scratch_sum(int count) {
    int sum = 0;
    while (count--)
        sum += scratch[count];
    return sum;
}

__device__ int tick_there() {
    return tick<int>();
}

__device__ void store(int *to, int value) {
    *to = value; // overrun here
}

struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {
    }
    __device__ int area() const override {
        return side * side;
    }
};

__device__ Shape *make_square(int side) {
    return new Square(side);
}
