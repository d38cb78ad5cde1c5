// nvcc:
// nvcc: -G
// Warp collectives wait for every lane in their mask, even at different instructions.
#include "tests/e2e/expect.h"

__global__ void run(int *out, int spin) {
    int lane = threadIdx.x, v = 100 + lane;
    out[lane] = __shfl_up_sync(~0u, v, 3, 8);
    out[32 + lane] = __ballot_sync(~0u, lane % 3 == 0);
    out[64 + lane] = __match_any_sync(~0u, lane / 4);
    if (lane == 5)
        for (int i = 0; i < spin; i++)
            v += atomicAdd(&out[160], 0) + 1;
    out[96 + lane] = __shfl_sync(~0u, v, 5);
    if (lane & 1)
        out[128 + lane] = __shfl_xor_sync(~0u, lane * 2, 1);
    else
        out[128 + lane] = -__shfl_xor_sync(~0u, lane * 3, 1);
}

int main() {
    int *out = zeros<int>(161);
    run<<<1, 32>>>(out, 5000);
    SYNC();
    auto got = download(out, 160);
    for (int lane = 0; lane < 32; lane++) {
        EXPECT_EQ(got[lane], 100 + (lane % 8 < 3 ? lane : lane - 3));
        EXPECT_EQ(got[32 + lane], 0x49249249);
        EXPECT_EQ((uint32_t)got[64 + lane], 0xfu << (lane & ~3));
        EXPECT_EQ(got[96 + lane], 5105);
        EXPECT_EQ(got[128 + lane], lane & 1 ? (lane - 1) * 3 : -(lane + 1) * 2);
    }
    return ok();
}
