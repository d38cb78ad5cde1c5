// nvcc:
// nvcc: -arch=sm_90 -G
// The toolkit's __half and __nv_bfloat16 types, which compile differently for each target.
#include "tests/e2e/isa/table.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

static f64 half_ulps(const Narrow &format, u16 d, int count) {
    f64 magnitude = std::fabs(format.decode(d));
    return std::isfinite(magnitude)
               ? count * (magnitude * std::exp2(-format.fraction_bits) + format.decode(1))
               : EXACT;
}

// clang-format off
#define H(bits) __ushort_as_half(bits)
#define B(bits) __ushort_as_bfloat16(bits)
#define HALF_CALL(call, result, error) \
    CALL(f16, f16, f16, __half_as_ushort(call), HALF.encode(result), half_ulps(HALF, d, error))
#define BRAIN_CALL(call, result, error) \
    CALL(bf16, bf16, bf16, __bfloat16_as_ushort(call), BRAIN.encode(result), half_ulps(BRAIN, d, error))

HALF_CALL(H(a) + H(b), HALF.decode(a) + HALF.decode(b), 0)
HALF_CALL(H(a) * H(b), HALF.decode(a) * HALF.decode(b), 0)
HALF_CALL(H(a) / H(b), HALF.decode(a) / HALF.decode(b), 1)
HALF_CALL(__hmax(H(a), H(b)), greatest(HALF.decode(a), HALF.decode(b)), 0)
HALF_CALL(hsqrt(H(a)), std::sqrt(HALF.decode(a)), 1)
HALF_CALL(hexp(H(a)), std::exp(HALF.decode(a)), 1)
HALF_CALL(hlog(H(a)), std::log(HALF.decode(a)), 1)
HALF_CALL(hfloor(H(a)), std::floor(HALF.decode(a)), 0)
HALF_CALL(__high2half(__hsub2(__halves2half2(H(c), H(a)), __half2half2(H(b)))), HALF.decode(a) - HALF.decode(b), 0)
HALF_CALL(__low2half(__hfma2(__half2half2(H(a)), __float2half2_rn(0.5f), __halves2half2(H(b), H(c)))),
          HALF.decode(a) / 2 + HALF.decode(b), 0)
CALL(u32, f16, f16, H(a) < H(b), HALF.decode(a) < HALF.decode(b), EXACT)
CALL(u32, f16, f16, __hisnan(H(a)), std::isnan(HALF.decode(a)), EXACT)
CALL(u32, f16, f16, __hbeq2(__halves2half2(H(a), H(b)), __half2half2(H(a))), HALF.decode(a) == HALF.decode(b), EXACT)
CALL(f16, f64, f64, __half_as_ushort(__double2half(a)), HALF.encode(a), EXACT)
CALL(f16, s64, s64, __half_as_ushort(__ll2half_rz(a)), HALF.encode(a, FE_TOWARDZERO), EXACT)

BRAIN_CALL(B(a) + B(b), BRAIN.decode(a) + BRAIN.decode(b), 0)
BRAIN_CALL(B(a) * B(b), BRAIN.decode(a) * BRAIN.decode(b), 0)
BRAIN_CALL(hsqrt(B(a)), std::sqrt(BRAIN.decode(a)), 1)
BRAIN_CALL(__high2bfloat16(__hmul2(__halves2bfloat162(B(c), B(a)), __bfloat162bfloat162(B(b)))),
           BRAIN.decode(a) * BRAIN.decode(b), 0)
CALL(u32, bf16, bf16, B(a) >= B(b), BRAIN.decode(a) >= BRAIN.decode(b), EXACT)
CALL(bf16, f32, f32, __bfloat16_as_ushort(__float2bfloat16(a)), BRAIN.encode(a), EXACT)
CALL(bf16, s32, s32, __bfloat16_as_ushort(__int2bfloat16_rn(a)), BRAIN.encode(a), EXACT)
CALL(f32, bf16, bf16, __bfloat162float(B(a)), BRAIN.decode(a), EXACT)
