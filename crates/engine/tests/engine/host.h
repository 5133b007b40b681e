// The GPU's instructions and threads, imitated on the host: a block has one thread.

constexpr u32 THREADS = 1;
#define DEVICE inline
#define OUTLINED
#define PURE
#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(threads)
#define __syncthreads()
struct { u32 x; } threadIdx, blockIdx;
template <class T> T atomicAdd(T *at, T step) { return (*at += step) - step; }
void atomicMax(u64 *at, u64 value) { *at = *at < value ? value : *at; }

template <class To, class From> To cast(From from) { return __builtin_bit_cast(To, from); }
float real(u32 a) { return cast<float>(a); }
double real(u64 a) { return cast<double>(a); }
u32 bits(float a) { return cast<u32>(a); }
u64 bits(double a) { return cast<u64>(a); }

// The result is volatile, so that it is computed while the mode is set.
#define ROUNDED(mode, expression) \
    { fesetround(mode); volatile auto result = expression; fesetround(FE_TONEAREST); return result; }
#define MODE(name, mode) \
    template <class T> T add_##name(T a, T b) ROUNDED(mode, bits(real(a) + real(b))) \
    template <class T> T sub_##name(T a, T b) ROUNDED(mode, bits(real(a) - real(b))) \
    template <class T> T mul_##name(T a, T b) ROUNDED(mode, bits(real(a) * real(b))) \
    template <class T> T div_##name(T a, T b) ROUNDED(mode, bits(real(a) / real(b))) \
    template <class T> T fma_##name(T a, T b, T c) ROUNDED(mode, bits(std::fma(real(a), real(b), real(c)))) \
    template <class T> T sqrt_##name(T a) ROUNDED(mode, bits(std::sqrt(real(a)))) \
    template <class T> T integral_##name(T a) ROUNDED(mode, bits(std::nearbyint(real(a)))) \
    u32 narrow_##name(u64 a) ROUNDED(mode, bits((float)real(a))) \
    unsigned short half_##name(u32 a) ROUNDED(mode, cast<unsigned short>((_Float16)real(a)))
MODE(rn, FE_TONEAREST) MODE(rz, FE_TOWARDZERO) MODE(ru, FE_UPWARD) MODE(rd, FE_DOWNWARD)

#define TEST(name, symbol) template <class T> bool name(T a, T b) { return real(a) symbol real(b); }
TEST(equal, ==) TEST(unequal, !=) TEST(less, <) TEST(at_most, <=) TEST(greater, >) TEST(at_least, >=)
template <class T> T negated(T a) { return bits(-real(a)); }
template <class T> T magnitude(T a) { return bits(std::fabs(real(a))); }
u32 from_int(u32 a) { return bits((float)(int)a); }
u64 from_int(u64 a) { return bits((double)(long long)a); }
u32 to_int(u32 a) { return (int)real(a); }
u64 to_int(u64 a) { return (long long)real(a); }
u64 widen(u32 a) { return bits((double)real(a)); }
u32 from_half(unsigned short a) { return bits((float)cast<_Float16>(a)); }
u32 leading_zeros(u32 a) { return a ? __builtin_clz(a) : 32; }
u64 leading_zeros(u64 a) { return a ? __builtin_clzll(a) : 64; }
u32 count_ones(u32 a) { return __builtin_popcount(a); }

u32 to_f16(u32 a) { return unequal(a, a) ? 0x7FFF : half_rn(a); }
u32 to_bf16(u32 a) { return unequal(a, a) ? 0x7FFF : (a + 0x7FFF + (a >> 16 & 1)) >> 16; }
u32 to_f16x2(u32 low, u32 high) { return to_f16(low) | to_f16(high) << 16; }
u32 to_bf16x2(u32 low, u32 high) { return to_bf16(low) | to_bf16(high) << 16; }
u32 fma_to_odd(u32 a, u32 b, u32 c) { return fma_rd(a, b, c) & 1 ? fma_rd(a, b, c) : fma_ru(a, b, c); }
u32 fma_f16x2(u32 a, u32 b, u32 c) {
    auto lane = [&](int at) { return fma_to_odd(from_half(a >> at), from_half(b >> at), from_half(c >> at)); };
    return to_f16x2(lane(0), lane(16));
}
u32 fma_bf16x2(u32 a, u32 b, u32 c) {
    auto lane = [&](int at) { return fma_to_odd(a >> at << 16, b >> at << 16, c >> at << 16); };
    return to_bf16x2(lane(0), lane(16));
}
