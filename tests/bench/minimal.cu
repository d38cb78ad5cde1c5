// nvcc: -O2
// The least that a CUDA program does: start, launch, wait and exit.
__global__ void empty() {
}

int main() {
    empty<<<1, 1>>>();
    return cudaGetLastError() || cudaDeviceSynchronize();
}
