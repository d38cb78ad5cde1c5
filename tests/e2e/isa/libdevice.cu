// nvcc: -arch=compute_75
// nvcc: -arch=compute_75 -G
// The device's maths library against the host's, computed in a wider type. Each tolerance is the CUDA
// programming guide's bound in ulps, and one more for the host. Huge arguments to sin and cos take the
// slow reduction, which depends on carry chains and local arrays.
#include "tests/e2e/isa/table.h"

#include <limits>

using wider = long double;

// Near overflow, a result within the bound may be infinite.
template <class T> f64 within(T d, int bound) {
    if (std::isfinite(d) && std::fabs(d) > std::numeric_limits<T>::max() / 2) return UNSPECIFIED;
    return bound ? ulps(d, bound + 1) : EXACT;
}

// clang-format off
#define ONE(name, single_bound, double_bound) \
    CALL(f32, f32, f32, name##f(a), std::name(f64(a)), within(d, single_bound)) \
    CALL(f64, f64, f64, name(a), std::name(wider(a)), within(d, double_bound))
#define TWO(name, single_bound, double_bound) \
    CALL(f32, f32, f32, name##f(a, b), std::name(f64(a), f64(b)), within(d, single_bound)) \
    CALL(f64, f64, f64, name(a, b), std::name(wider(a), wider(b)), within(d, double_bound))

ONE(sin, 2, 2) ONE(cos, 2, 2) ONE(tan, 4, 2) ONE(asin, 2, 2) ONE(acos, 2, 2) ONE(atan, 2, 2)
ONE(sinh, 3, 2) ONE(tanh, 2, 1) ONE(asinh, 3, 3)
ONE(exp, 2, 1) ONE(exp2, 2, 1) ONE(expm1, 1, 1) ONE(log, 1, 1) ONE(log10, 2, 1) ONE(log1p, 1, 1)
ONE(cbrt, 1, 1) ONE(erf, 2, 2) ONE(erfc, 4, 5) ONE(tgamma, 5, 10)
ONE(round, 0, 0) ONE(rint, 0, 0) ONE(logb, 0, 0)
TWO(atan2, 3, 2) TWO(hypot, 3, 2) TWO(fmod, 0, 0) TWO(remainder, 0, 0)
// A signalling NaN is quieted on its way to the wider type, and pow treats the two kinds differently.
CALL(f32, f32, f32, powf(a, b), std::pow(f64(a), f64(b)), a != a || b != b ? UNSPECIFIED : within(d, 4))
CALL(f64, f64, f64, pow(a, b), std::pow(wider(a), wider(b)), a != a || b != b ? UNSPECIFIED : within(d, 2))
CALL(f32, f32, f32, nextafterf(a, b), std::nextafter(a, b), a == b ? DBL_MIN : EXACT)
CALL(f64, f64, amount, ldexp(a, s32(b % 128) - 64), std::ldexp(a, s32(b % 128) - 64), EXACT)
CALL(f32, f32, f32, rsqrtf(a), 1 / std::sqrt(f64(a)), within(d, 2))
CALL(f64, f64, f64, rsqrt(a), 1 / std::sqrt(wider(a)), within(d, 1))
CALL(f32, f32, f32, __expf(a), std::exp(f64(a)), std::fabs(a) < 80 ? ulps(d, 3 + 1.2 * std::fabs(a)) : UNSPECIFIED)
CALL(f32, f32, f32, __saturatef(a), saturated(a), EXACT)
CALL(s32, f32, f32, isinf(a) + 2 * isnan(a) + 4 * signbit(a), std::isinf(a) + 2 * std::isnan(a) + 4 * std::signbit(a), EXACT)
