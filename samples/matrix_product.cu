// Multiplies two matrices a tile at a time through shared memory, and times the kernel with events.
#include <cstdio>
#include <cstdlib>
#include <vector>

enum { SIZE = 256, TILE = 16 };

__global__ void multiply(const float *a, const float *b, float *product) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < SIZE; start += TILE) {
        // Each thread fetches one element of each tile, and then uses a whole row and column of them.
        a_tile[y][x] = a[row * SIZE + start + x];
        b_tile[y][x] = b[(start + y) * SIZE + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    product[row * SIZE + column] = sum;
}

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

int main() {
    const size_t count = SIZE * SIZE, bytes = count * sizeof(float);
    // Small whole numbers, so that every sum is exact in any order.
    std::vector<float> a(count), b(count), product(count);
    for (size_t i = 0; i < count; i++)
        a[i] = rand() % 19 - 9, b[i] = rand() % 19 - 9;

    float *device, milliseconds;
    cudaEvent_t start, stop;
    check(cudaMalloc(&device, 3 * bytes));
    check(cudaMemcpy(device, a.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(device + count, b.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));

    check(cudaEventRecord(start));
    multiply<<<dim3(SIZE / TILE, SIZE / TILE), dim3(TILE, TILE)>>>(device, device + count,
                                                                   device + 2 * count);
    check(cudaGetLastError());
    check(cudaEventRecord(stop));
    check(cudaMemcpy(product.data(), device + 2 * count, bytes, cudaMemcpyDeviceToHost));
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    check(cudaFree(device));

    for (size_t i = 0; i < count; i++) {
        float sum = 0;
        for (int k = 0; k < SIZE; k++)
            sum += a[i / SIZE * SIZE + k] * b[k * SIZE + i % SIZE];
        if (product[i] != sum) {
            fprintf(stderr, "Element %zu is %g, but the host makes it %g.\n", i, product[i], sum);
            return EXIT_FAILURE;
        }
    }
    printf("%zu threads multiplied two %d x %d matrices in %.1f ms, and the host agrees.\n", count, SIZE,
           SIZE, milliseconds);
}
