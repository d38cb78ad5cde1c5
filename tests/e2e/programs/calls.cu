// nvcc:
// nvcc: -G
// nvcc: -rdc=true -arch=sm_90
// nvcc 12: -rdc=true
// Structs by value and returned, recursion, function pointers, virtual calls, alloca, and new and delete.
#include "tests/e2e/expect.h"

#include <alloca.h>

struct Tiny {
    signed char a;
    unsigned char b;
};
struct Mixed {
    char tag;
    double weight;
    short items[3];
    float4 vector;
    bool flag;
};
struct Large {
    int words[33];
};

BOTH __noinline__ Tiny swapped(Tiny t) {
    return {(signed char)t.b, (unsigned char)t.a};
}

BOTH __noinline__ signed char narrow(short s, unsigned char u, bool negate) {
    return negate ? -(s + u) : s + u;
}

BOTH __noinline__ Mixed aged(Mixed m, int by) {
    m.tag += by, m.weight *= 2, m.items[by % 3] -= by, m.vector.z += m.vector.w, m.flag = !m.flag;
    return m;
}

BOTH __noinline__ Large rotated(Large in, int by) {
    Large out;
    for (int i = 0; i < 33; i++)
        out.words[i] = in.words[(i + by) % 33];
    in.words[by % 33] = -1;
    return out;
}

BOTH int structs(int i) {
    Tiny t = swapped({(signed char)-i, (unsigned char)(i * 3)});
    Mixed m = {char(i % 20), i + 0.5, {1, -2, 3}, {1, 2, 3, float(i)}, i % 2 == 0};
    for (int k = 0; k < i % 4; k++)
        m = aged(m, k + i % 5);
    Large large;
    for (int k = 0; k < 33; k++)
        large.words[k] = k * i;
    return t.a * 7 + t.b + narrow(-i * 9, i, m.flag) + m.tag + int(m.weight + m.vector.z) + m.items[i % 3] +
           rotated(large, i).words[i % 7] + large.words[i % 33];
}

BOTH __noinline__ int steps_from_odd(int n);

BOTH __noinline__ int steps_from_even(int n) {
    return 1 + (n / 2 % 2 ? steps_from_odd(n / 2) : steps_from_even(n / 2));
}

BOTH __noinline__ int steps_from_odd(int n) {
    return n == 1 ? 0 : 1 + steps_from_even(3 * n + 1);
}

// Each level keeps an array alive across the call, and writes to its caller's.
BOTH __noinline__ int nest(int depth, int *callers) {
    int mine[4] = {depth, depth * 2, depth * 3, *callers};
    int below = depth ? nest(depth - 1, &mine[depth % 4]) : 0;
    *callers += depth + 1;
    return below * 3 % 1009 + mine[0] + mine[1] + mine[2] + mine[3];
}

BOTH int recursion(int i) {
    return steps_from_odd(2 * (i % 13) + 1) + 100 * nest(i % 12, &i);
}

BOTH int plus(int a, int b) {
    return a + b;
}

BOTH int times(int a, int b) {
    return a * b;
}

BOTH int minus(int a, int b) {
    return a - b;
}

using Operator = int (*)(int, int);
__device__ Operator operators[] = {plus, times, minus};

__global__ void apply(Operator from_host, int *out) {
    out[GID] = operators[GID % 3](GID, 7) + 1000 * from_host(GID, 2);
}

struct Named {
    BOTH virtual ~Named() {
    }
    BOTH virtual int name() const {
        return 1;
    }
};
struct Node {
    Node *next = nullptr;
    BOTH virtual ~Node() {
        delete next;
    }
    BOTH virtual int value() const = 0;
};
struct Number : Node {
    int number;
    BOTH Number(int n) : number(n) {
    }
    BOTH int value() const override {
        return number + (next ? next->value() : 0);
    }
};
struct Doubler : Named, Node {
    int *deaths;
    BOTH Doubler(int *count) : deaths(count) {
    }
    BOTH ~Doubler() override {
        ++*deaths;
    }
    BOTH int name() const override {
        return 5;
    }
    BOTH int value() const override {
        return name() + 2 * (next ? next->value() : 0);
    }
};

BOTH int objects(int i) {
    int deaths = 0, *array = new int[i + 1];
    Node *list = nullptr;
    for (int k = 0; k <= i % 6; k++) {
        Node *node = (i >> k) % 2 ? (Node *)new Doubler(&deaths) : new Number(i + k);
        node->next = list, list = node;
    }
    for (int k = 0; k <= i; k++)
        array[k] = k * k;
    int result = list->value() + array[i / 2];
    delete list;
    delete[] array;
    return result * 10 + deaths;
}

BOTH __noinline__ int on_the_stack(int count, int depth) {
    int *block = (int *)alloca(count * sizeof(int)), sum = 0;
    for (int k = 0; k < count; k++)
        block[k] = k + depth;
    if (depth) sum = on_the_stack(count / 2 + 1, depth - 1);
    for (int k = 0; k < count; k++)
        sum += block[k * 7 % count];
    return sum;
}

BOTH int allocas(int i) {
    int sum = 0;
    // Far more in all than the stack holds, so each call must give its space back.
    for (int repeat = 0; repeat < 200; repeat++)
        sum += on_the_stack(1 + (i + repeat) % 50, i % 3);
    return sum;
}

template <int (*work)(int)> __global__ void each(int *out) {
    out[GID] = work(GID);
}

// Blocks from the device's heap outlive the kernel that allocated them.
__global__ void allocate(int **blocks, size_t bytes) {
    blocks[GID] = (int *)malloc(bytes);
    if (blocks[GID]) *blocks[GID] = GID;
}

__global__ void release(int **blocks, int *out) {
    out[GID] = blocks[GID] ? *blocks[GID] + (size_t)blocks[GID] % 16 : -1;
    free(blocks[GID]);
}

int main() {
    CUDA(cudaDeviceSetLimit(cudaLimitStackSize, 16384));
    int *out = zeros<int>(140);
    each<structs><<<2, 70>>>(out);
    EXPECT_EACH(out, 140, structs(i));
    each<recursion><<<2, 70>>>(out);
    EXPECT_EACH(out, 140, recursion(i));
    each<objects><<<2, 70>>>(out);
    EXPECT_EACH(out, 140, objects(i));
    each<allocas><<<2, 70>>>(out);
    EXPECT_EACH(out, 140, allocas(i));

    Operator second;
    CUDA(cudaMemcpyFromSymbol(&second, operators, sizeof second, sizeof second));
    apply<<<2, 70>>>(second, out);
    const Operator on_host[] = {plus, times, minus};
    EXPECT_EACH(out, 140, on_host[i % 3](i, 7) + 2000 * i);

    // The default heap of 8 MB holds these only if freed blocks are reused, and never holds a gigabyte.
    int **blocks = zeros<int *>(140);
    for (size_t bytes : {20000, 20001, 20002, 20003, 4, 1 << 30}) {
        allocate<<<2, 70>>>(blocks, bytes);
        release<<<2, 70>>>(blocks, out);
        EXPECT_EACH(out, 140, bytes == 1 << 30 ? -1 : i);
    }
    SYNC();
    return ok();
}
