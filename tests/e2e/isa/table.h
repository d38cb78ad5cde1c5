// Checks a table of operations against the host, one kernel to a row.
//
// A row names the types of the result and operands, what the device does, and an expression for the result
// in terms of `a`, `b` and `c`. Each row runs on edge cases and random values, in the four forms that an
// emulator treats differently: values that vary by lane, the same with only some lanes active, values that
// the whole warp shares, and values that count up by lane.
#pragma once

#include "tests/e2e/expect.h"

#include <algorithm>
#include <cfenv>
#include <cfloat>
#include <limits>

using s16 = int16_t;
using u16 = uint16_t;
using s32 = int32_t;
using u32 = uint32_t;
using s64 = int64_t;
using u64 = uint64_t;
using f32 = float;
using f64 = double;
// These are bit patterns.
using f16 = u16;
using bf16 = u16;
using f16x2 = u32;
using bf16x2 = u32;
// A shift count or bit position: mostly small.
using amount = u32;

enum class Kind { s16, u16, s32, u32, s64, u64, amount, f32, f64, f16, bf16, f16x2, bf16x2 };

#define REGISTER_s16 "h"
#define REGISTER_u16 "h"
#define REGISTER_f16 "h"
#define REGISTER_bf16 "h"
#define REGISTER_s32 "r"
#define REGISTER_u32 "r"
#define REGISTER_amount "r"
#define REGISTER_f16x2 "r"
#define REGISTER_bf16x2 "r"
#define REGISTER_s64 "l"
#define REGISTER_u64 "l"
#define REGISTER_f32 "f"
#define REGISTER_f64 "d"

template <class T> BOTH __forceinline__ T from_bits(u64 bits) {
    return T(bits);
}
template <class T> BOTH __forceinline__ u64 to_bits(T value) {
    return u64(value) & ~0ull >> (64 - 8 * sizeof(T));
}
union Single {
    u32 bits;
    f32 value;
};
union Double {
    u64 bits;
    f64 value;
};
template <> BOTH __forceinline__ f32 from_bits(u64 bits) {
    return Single{u32(bits)}.value;
}
template <> BOTH __forceinline__ f64 from_bits(u64 bits) {
    return Double{bits}.value;
}
template <> BOTH __forceinline__ u64 to_bits(f32 value) {
    Single both;
    both.value = value;
    return both.bits;
}
template <> BOTH __forceinline__ u64 to_bits(f64 value) {
    Double both;
    both.value = value;
    return both.bits;
}

// ---- Arithmetic for the expected values

// A 16-bit floating-point format.
struct Narrow {
    int fraction_bits, bias;

    u16 infinity() const {
        return (2 * bias + 1) << fraction_bits;
    }

    f64 decode(u16 bits) const {
        int magnitude = bits & 0x7fff, exponent = magnitude >> fraction_bits, one = 1 << fraction_bits;
        f64 value =
            std::ldexp(magnitude % one + (exponent ? one : 0), std::max(exponent, 1) - bias - fraction_bits);
        if (magnitude >= infinity()) value = magnitude == infinity() ? INFINITY : NAN;
        return bits >> 15 ? -value : value;
    }

    // Finds the neighbours of the value among all bit patterns, and picks one.
    u16 encode(long double value, int mode = FE_TONEAREST) const {
        if (std::isnan(value)) return 0x7fff;
        u16 sign = std::signbit(value) << 15, below = 0;
        long double magnitude = std::fabs(value);
        for (int step = 0x4000; step; step /= 2)
            if (below + step <= infinity() && decode(below + step) <= magnitude) below += step;
        if (decode(below) == magnitude) return sign | below;
        long double above = below + 1 == infinity() ? std::ldexp(2.0, bias) : decode(below + 1);
        long double middle = (decode(below) + above) / 2;
        bool away = mode == (sign ? FE_DOWNWARD : FE_UPWARD);
        if (mode == FE_TONEAREST) away = magnitude > middle || (magnitude == middle && below % 2);
        return sign | (below + away);
    }
};
static const Narrow HALF = {10, 15}, BRAIN = {7, 127};

template <class Compute> auto in_mode(int mode, Compute compute) {
    fesetround(mode);
    volatile auto result = compute();
    fesetround(FE_TONEAREST);
    return result;
}
#define ROUNDED(mode, expression) in_mode(mode, [&] { return expression; })

// Calls ROW(suffix, mode) for each of IEEE 754's four roundings.
#define EACH_ROUNDING(ROW) \
    ROW(".rn", FE_TONEAREST) ROW(".rz", FE_TOWARDZERO) ROW(".rm", FE_DOWNWARD) ROW(".rp", FE_UPWARD)

inline f32 flushed(f32 value) {
    return std::fabs(value) < FLT_MIN ? std::copysign(0.f, value) : value;
}

template <class T> T saturated(T value) {
    return value > 0 ? std::min(value, T(1)) : 0;
}

// Ignores a NaN, and takes -0 to be less than +0.
template <class T> T least(T a, T b) {
    return a != a || b < a || (a == b && std::signbit(b)) ? b : a;
}

template <class T> T greatest(T a, T b) {
    return -least(-a, -b);
}

template <class T> T clamped(__int128 value) {
    return T(std::min<__int128>(std::max<__int128>(value, std::numeric_limits<T>::min()),
                                std::numeric_limits<T>::max()));
}

// Tolerances. With UNSPECIFIED any result will do, so long as the kernel survives.
static const f64 EXACT = 0, UNSPECIFIED = -1;

template <class T> f64 ulps(T value, int count) {
    T magnitude = std::fabs(value);
    return std::isfinite(value) ? count * f64(std::nextafter(magnitude, T(INFINITY)) - magnitude) : EXACT;
}

// ---- Rows

struct Operands {
    u64 a, b, c;
};
struct Expected {
    u64 bits;
    f64 tolerance;
};
struct Row {
    const char *name;
    Kind result, a, b, c;
    void (*kernel)(const Operands *, u64 *, int);
    Expected (*expected)(Operands);
};
static std::vector<Row> rows;

enum { LANES = 32, WARPS = 48, SAMPLES = LANES * WARPS };
enum Form { VARYING, MASKED, UNIFORM, AFFINE, FORMS };

BOTH __forceinline__ Operands counting_up(const Operands *in, int warp, u32 lane) {
    Operands operands = in[warp * 17];
    operands.a += u64(lane) - LANES / 2;
    return operands;
}

#define APPLY_IN_EACH_FORM(apply)                                                 \
    _Pragma("unroll 1") for (int form = VARYING; form <= last_varying;            \
                             form++) if (form == VARYING || threadIdx.x % 3 == 1) \
        out[form * SAMPLES + GID] = apply(in[GID]);                               \
    _Pragma("unroll 1") for (int lane = 0; lane < LANES; lane++) {                \
        u64 result = apply(in[blockIdx.x * LANES + lane]);                        \
        if (lane == threadIdx.x) out[UNIFORM * SAMPLES + GID] = result;           \
    }                                                                             \
    out[AFFINE * SAMPLES + GID] = apply(counting_up(in, blockIdx.x, threadIdx.x));

#define UNPACK(A, B, C)             \
    A a = from_bits<A>(operands.a); \
    B b = from_bits<B>(operands.b); \
    C c = from_bits<C>(operands.c);

#define NUMBERED_ROW(n, name, D, A, B, C, statement, result, tolerance)       \
    __device__ __forceinline__ u64 apply_##n(Operands operands) {             \
        UNPACK(A, B, C) D d;                                                  \
        statement;                                                            \
        return to_bits(d);                                                    \
    }                                                                         \
    __global__ void row_##n(const Operands *in, u64 *out, int last_varying) { \
        APPLY_IN_EACH_FORM(apply_##n)                                         \
    }                                                                         \
    static Expected expected_##n(Operands operands) {                         \
        UNPACK(A, B, C) D d = (result);                                       \
        return {to_bits(d), f64(tolerance)};                                  \
    }                                                                         \
    static int added_##n =                                                    \
        (rows.push_back({name, Kind::D, Kind::A, Kind::B, Kind::C, row_##n, expected_##n}), 0);
#define EXPANDED_ROW(...) NUMBERED_ROW(__VA_ARGS__)

// The tolerance may use `d`, the expected result.
#define ASM_WITHIN(D, A, B, C, text, result, tolerance)                             \
    EXPANDED_ROW(__COUNTER__, text, D, A, B, C,                                     \
                 asm volatile(text                                                  \
                              : "=" REGISTER_##D(d)                                 \
                              : REGISTER_##A(a), REGISTER_##B(b), REGISTER_##C(c)), \
                 result, tolerance)
#define ASM(D, A, B, C, text, result) ASM_WITHIN(D, A, B, C, text, result, EXACT)
#define UNARY(D, A, opcode, result) ASM(D, A, A, A, opcode " %0, %1;", result)
#define BINARY(D, A, opcode, result) ASM(D, A, A, A, opcode " %0, %1, %2;", result)
#define TERNARY(D, A, opcode, result) ASM(D, A, A, A, opcode " %0, %1, %2, %3;", result)
#define COMPARE(A, opcode, result) \
    ASM(u32, A, A, A, "{.reg .pred p; " opcode " p, %1, %2; selp.u32 %0, 1, 0, p;}", result)
// The device evaluates a C++ expression.
#define CALL(D, A, B, call, result, tolerance) \
    EXPANDED_ROW(__COUNTER__, #call, D, A, B, A, d = (call), result, tolerance)

// ---- Operands

inline u64 random_bits() {
    u64 high = next_random();
    return high << 32 | next_random();
}

inline std::vector<u64> integer_edges(int width) {
    u64 top = 1ull << (width - 1), half = 1ull << width / 2;
    return {0,
            1,
            2,
            3,
            7,
            10,
            127,
            128,
            255,
            256,
            half - 1,
            half,
            half + 1,
            half / 2,
            top / 2,
            top - 2,
            top - 1,
            top,
            top + 1,
            ~0ull,
            ~1ull,
            ~6ull,
            ~127ull,
            ~128ull,
            -half,
            0x5555555555555555,
            0xaaaaaaaaaaaaaaaa,
            16777217,
            9007199254740993};
}

template <class Encode> std::vector<u64> float_edges(Encode encode, f64 tiniest, f64 least_normal, f64 most) {
    std::vector<u64> edges = {encode(NAN), encode(65520.0), encode(4294967296.0), encode(0x1p63),
                              encode(0.1)};
    for (f64 value : {0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 255.5, 2147483648.0, tiniest, least_normal - tiniest,
                      least_normal, most, f64(INFINITY)})
        edges.insert(edges.end(), {encode(value), encode(-value)});
    return edges;
}

inline u64 encode(Kind kind, f64 value) {
    if (kind == Kind::f32) return to_bits(f32(value));
    if (kind == Kind::f64) return to_bits(value);
    return (kind == Kind::f16 || kind == Kind::f16x2 ? HALF : BRAIN).encode(value);
}

inline std::vector<u64> edges_of(Kind kind) {
    auto encoder = [=](f64 value) { return encode(kind, value); };
    switch (kind) {
    case Kind::s16:
    case Kind::u16: return integer_edges(16);
    case Kind::s32:
    case Kind::u32: return integer_edges(32);
    case Kind::s64:
    case Kind::u64: return integer_edges(64);
    case Kind::amount:
        return {0, 1, 2, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 255, 256, 257, 0x80000000, ~0u};
    case Kind::f32: return float_edges(encoder, 0x1p-149, FLT_MIN, FLT_MAX);
    case Kind::f64: return float_edges(encoder, 0x1p-1074, DBL_MIN, DBL_MAX);
    case Kind::f16:
    case Kind::f16x2: return float_edges(encoder, 0x1p-24, 0x1p-14, 65504);
    default: return float_edges(encoder, 0x1p-133, FLT_MIN, 0x1.fep127);
    }
}

inline u64 random_value(Kind kind) {
    u64 bits = random_bits();
    if (kind == Kind::amount) return bits % 70;
    if (kind < Kind::amount) return next_random() % 2 ? bits : s64(bits) >> next_random() % 64;
    if (next_random() % 4 == 0) return bits;
    return encode(kind, std::ldexp(f64(s64(bits)), next_random() % 12 - 67));
}

// The first samples pair every edge of one operand with every edge of the other.
inline std::vector<u64> make_column(Kind kind, int position) {
    const size_t side = 32, period = position == 0 ? 1 : side;
    std::vector<u64> edges = edges_of(kind), column;
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t pick = position < 2 && i < side * side ? i / period % side : next_random() % (4 * side);
        u64 value = pick < edges.size() ? edges[pick] : random_value(kind);
        column.push_back(kind >= Kind::f16x2 ? u16(value) | random_value(kind) << 16 : value);
    }
    return column;
}

inline const std::vector<u64> &column(Kind kind, int position) {
    static std::vector<u64> made[int(Kind::bf16x2) + 1][3];
    std::vector<u64> &values = made[int(kind)][position];
    if (values.empty()) values = make_column(kind, position);
    return values;
}

// ---- Judging

// All NaNs are alike here: which one an instruction gives is for the unit tests.
inline bool agrees(Kind kind, u64 got, Expected want) {
    if (got == want.bits || want.tolerance == UNSPECIFIED) return true;
    if (kind < Kind::f32) return false;
    if (kind >= Kind::f16x2) {
        Kind element = kind == Kind::f16x2 ? Kind::f16 : Kind::bf16;
        return agrees(element, u16(got), {u16(want.bits), want.tolerance}) &&
               agrees(element, got >> 16, {want.bits >> 16, want.tolerance});
    }
    auto value = [=](u64 bits) -> f64 {
        if (kind == Kind::f32) return from_bits<f32>(bits);
        return kind == Kind::f64 ? from_bits<f64>(bits) : (kind == Kind::f16 ? HALF : BRAIN).decode(bits);
    };
    if (std::isnan(value(got)) && std::isnan(value(want.bits))) return true;
    return want.tolerance > 0 && std::fabs(value(got) - value(want.bits)) <= want.tolerance;
}

inline bool check_row(const Row &row, Operands *device_in, u64 *device_out) {
    static const char *const form_names[] = {"varying", "masked", "uniform", "affine"};
    const u64 untouched = 0xeeeeeeeeeeeeeeee, *a = column(row.a, 0).data(), *b = column(row.b, 1).data(),
              *c = column(row.c, 2).data();
    static Operands in[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        in[i] = {a[i], b[i], c[i]};
    CUDA(cudaMemcpy(device_in, in, sizeof in, cudaMemcpyHostToDevice));
    CUDA(cudaMemset(device_out, 0xee, FORMS * SAMPLES * sizeof(u64)));
    row.kernel<<<WARPS, LANES>>>(device_in, device_out, MASKED);
    cudaError_t launched = cudaGetLastError();
    if (launched || (launched = cudaDeviceSynchronize())) {
        printf("%s: %s\n", row.name, cudaGetErrorName(launched));
        return false;
    }
    static u64 got[FORMS][SAMPLES];
    CUDA(cudaMemcpy(got, device_out, sizeof got, cudaMemcpyDeviceToHost));
    for (int i = 0; i < SAMPLES; i++) {
        Operands stepped = counting_up(in, i / LANES, i % LANES);
        Expected plain = row.expected(in[i]);
        Expected want[FORMS] = {plain, i % LANES % 3 == 1 ? plain : Expected{untouched, EXACT}, plain,
                                row.expected(stepped)};
        for (int form = 0; form < FORMS; form++) {
            if (agrees(row.result, got[form][i], want[form])) continue;
            Operands used = form == AFFINE ? stepped : in[i];
            printf("%s: %s %lx, %lx, %lx gives %lx, expected %lx\n", row.name, form_names[form], used.a,
                   used.b, used.c, got[form][i], want[form].bits);
            return false;
        }
    }
    return true;
}

int main() {
    Operands *in = zeros<Operands>(SAMPLES);
    u64 *out = zeros<u64>(FORMS * SAMPLES);
    int wrong = 0;
    for (const Row &row : rows)
        wrong += !check_row(row, in, out);
    EXPECT(!rows.empty());
    EXPECT_EQ(wrong, 0);
    return ok();
}
