// nvcc:
// nvcc: -G
// nvcc: -jtd=0
// Recursion, indirect and virtual calls, a jump table and indexed local arrays, all divergent.
#include "tests/e2e/expect.h"

BOTH __noinline__ int fib(int n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}
BOTH __noinline__ int twice(int v) {
    return 2 * v;
}
struct Shape {
    BOTH virtual int area(int s) const = 0;
};
struct Square : Shape {
    BOTH int area(int s) const override {
        return s * s;
    }
};
struct Strip : Shape {
    BOTH int area(int s) const override {
        return 3 * s;
    }
};

BOTH int work(int i) {
    int (*const pick[2])(int) = {fib, twice};
    Square square;
    Strip strip;
    const Shape *shape = i % 3 ? (Shape *)&square : &strip;
    int scratch[11], total = pick[i & 1](i % 9) + shape->area(i);
    for (int k = 0; k < 11; k++)
        scratch[k] = k * i;
    for (int k = 0; k < i % 7; k++) {
        switch ((i + k) % 8) {
        case 0: total += scratch[(i * k) % 11]; break;
        case 1: total ^= 0x55; continue;
        case 2: total -= 9;
        case 3: total *= 3; break;
        case 4: return total;
        case 5: total /= k + 1; break;
        case 6: scratch[total & 7] = k; break;
        default: total %= 1009;
        }
        total++;
    }
    return total + scratch[i % 11];
}
__global__ void run(int *out) {
    out[threadIdx.x] = work(threadIdx.x);
}

int main() {
    int *out = zeros<int>(200);
    run<<<1, 200>>>(out);
    SYNC();
    auto got = download(out, 200);
    for (int i = 0; i < 200; i++)
        EXPECT_EQ(got[i], work(i));
    return ok();
}
