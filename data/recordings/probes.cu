// Each function asks a GPU and its compiler one question. Where a name ends in _anynan, the compiler or the
// library is free to choose the sign and payload of a NaN result, and only its being a NaN is compared.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

// Floats.
float add(float a, float b) { return a + b; }
float mul(float a, float b) { return a * b; }
float quotient(float a, float b) { return a / b; }
float inverse(float a) { return 1.0f / a; }
float third(float a) { return a / 3.0f; }
float root(float a) { return sqrtf(a); }
float inverse_root(float a) { return 1.0f / sqrtf(a); }
float fused(float a, float b, float c) { return fmaf(a, b, c); }
float add_rz(float a, float b) { return __fadd_rz(a, b); }
float sub_rd(float a, float b) { return __fsub_rd(a, b); }
float mul_ru(float a, float b) { return __fmul_ru(a, b); }
float mul_rz(float a, float b) { return __fmul_rz(a, b); }
float fused_rd(float a, float b, float c) { return __fmaf_rd(a, b, c); }
float quotient_rn(float a, float b) { return __fdiv_rn(a, b); }
float quotient_ru(float a, float b) { return __fdiv_ru(a, b); }
float inverse_rz(float a) { return __frcp_rz(a); }
float root_rd(float a) { return __fsqrt_rd(a); }
float inverse_root_rn(float a) { return __frsqrt_rn(a); }
float negated(float a) { return -a; }
float absolute(float a) { return fabsf(a); }
float with_sign(float a, float b) { return copysignf(a, b); }
float least(float a, float b) { return fminf(a, b); }
float greatest(float a, float b) { return fmaxf(a, b); }
float clamped(float a) { return __saturatef(a); }
float below(float a) { return floorf(a); }
float away(float a) { return roundf(a); }
float scaled(float a, short b) { return ldexpf(a, b); }
float fraction(float a) { int e; return frexpf(a, &e); }
int exponent(float a) { int e; frexpf(a, &e); return e; }
int less(float a, float b) { return a < b; }
float times_one(float a) { return a * 1.0f; }

// The special-function unit.
float fast_quotient(float a, float b) { return __fdividef(a, b); }
float fast_inverse_root(float a) { return rsqrtf(a); }
float fast_exp2(float a) { return exp2f(a); }
float fast_exp(float a) { return __expf(a); }
float fast_exp10(float a) { return __exp10f(a); }
float fast_log(float a) { return __logf(a); }
float fast_log2(float a) { return __log2f(a); }
float fast_log10(float a) { return __log10f(a); }
float fast_sin(float a) { return __sinf(a); }
float fast_cos(float a) { return __cosf(a); }
float fast_tan(float a) { return __tanf(a); }
float fast_pow(float a, float b) { return __powf(a, b); }
float fast_pow_of_three(float a) { return __powf(3.0f, a); }
float sigmoid(float a) { return 1.0f / (1.0f + __expf(-a)); }

// Contraction.
float mad(float a, float b, float c) { return a * b + c; }
float nmad(float a, float b, float c) { return c - a * b; }
float unfused(float a, float b, float c) { return __fadd_rn(a * b, c); }
float dot(float a, float b, float c, float d) { return a * b + c * d; }
float dot_backward(float a, float b, float c, float d) { return c * d + a * b; }
float cross(float a, float b, float c, float d) { return a * b - c * d; }
float used_twice(float a, float b, float c) { float p = a * b; return (p + c) * p; }
float summed_twice(float a, float b, float c, float d) { float p = a * b; return (p + c) * (p + d); }
float through_volatile(float a, float b, float c) { volatile float p = a * b; return p + c; }
float quotient_plus(float a, float b, float c) { return a / b + c; }
float quarter_plus(float a, float b) { return a / 4.0f + b; }
float log_plus(float a, float b) { return __logf(a) + b; }
float horner(float x) { return 1.0f + x * (0.5f + x * (0.1f + x * 0.3f)); }

// Doubles.
double add_d(double a, double b) { return a + b; }
double sub_d(double a, double b) { return a - b; }
double mul_d(double a, double b) { return a * b; }
double quotient_d(double a, double b) { return a / b; }
double root_d(double a) { return sqrt(a); }
double mad_d(double a, double b, double c) { return a * b + c; }
double msub_d_anynan(double a, double b, double c) { return a * b - c; }
double add_ru_d(double a, double b) { return __dadd_ru(a, b); }
double mul_rd_d(double a, double b) { return __dmul_rd(a, b); }
double fused_rz_d(double a, double b, double c) { return __fma_rz(a, b, c); }
double quotient_rz_d(double a, double b) { return __ddiv_rz(a, b); }
double root_ru_d(double a) { return __dsqrt_ru(a); }
double negated_d(double a) { return -a; }
double absolute_d(double a) { return fabs(a); }
double least_d(double a, double b) { return fmin(a, b); }
double nearest_d(double a) { return rint(a); }
double scaled_d(double a, short b) { return ldexp(a, b); }

// Conversions.
double widen(float a) { return a; }
float narrow(double a) { return a; }
float narrow_ru(double a) { return __double2float_ru(a); }
int to_int(float a) { return a; }
unsigned to_unsigned(float a) { return a; }
long to_long(float a) { return a; }
short to_short(float a) { return a; }
int to_int_d(double a) { return a; }
unsigned to_unsigned_d(double a) { return a; }
unsigned long to_unsigned_long_d(double a) { return a; }
int to_int_ru(float a) { return __float2int_ru(a); }
float from_long(long a) { return a; }
float from_int_rd(int a) { return __int2float_rd(a); }
int shift_left(int a, int b) { return (unsigned)a << b; }
long shift_right(long a, long b) { return a >> b; }

// Half.
__half to_half(float a) { return __float2half(a); }
__half to_half_ru(float a) { return __float2half_ru(a); }
__half double_to_half(double a) { return __double2half(a); }
float from_half(__half a) { return __half2float(a); }
int half_to_int(__half a) { return __half2int_rz(a); }
__half add_h(__half a, __half b) { return a + b; }
__half mul_h(__half a, __half b) { return __hmul(a, b); }
__half quotient_h(__half a, __half b) { return a / b; }
__half fused_h(__half a, __half b, __half c) { return __hfma(a, b, c); }
__half mad_h(__half a, __half b, __half c) { return a * b + c; }
__half mad_calls_h(__half a, __half b, __half c) { return __hadd(__hmul(a, b), c); }
__half unfused_h(__half a, __half b, __half c) { return __hadd(__hmul_rn(a, b), c); }
__half root_h(__half a) { return hsqrt(a); }
__half inverse_h(__half a) { return hrcp(a); }
__half inverse_root_h(__half a) { return hrsqrt(a); }
__half negated_h(__half a) { return -a; }
__half least_h(__half a, __half b) { return __hmin(a, b); }

// bfloat16.
__nv_bfloat16 to_bfloat(float a) { return __float2bfloat16(a); }
__nv_bfloat16 double_to_bfloat(double a) { return __double2bfloat16(a); }
float from_bfloat(__nv_bfloat16 a) { return __bfloat162float(a); }
__nv_bfloat16 add_b(__nv_bfloat16 a, __nv_bfloat16 b) { return a + b; }
__nv_bfloat16 mul_b(__nv_bfloat16 a, __nv_bfloat16 b) { return a * b; }
__nv_bfloat16 quotient_b(__nv_bfloat16 a, __nv_bfloat16 b) { return a / b; }
__nv_bfloat16 mad_b(__nv_bfloat16 a, __nv_bfloat16 b, __nv_bfloat16 c) { return a * b + c; }
__nv_bfloat16 root_b(__nv_bfloat16 a) { return hsqrt(a); }
__nv_bfloat16 inverse_b(__nv_bfloat16 a) { return hrcp(a); }

// fp8.
__nv_fp8_e4m3 to_e4m3(float a) { return (__nv_fp8_e4m3)a; }
__nv_fp8_e5m2 to_e5m2(float a) { return (__nv_fp8_e5m2)a; }
__nv_fp8_e4m3 double_to_e4m3(double a) { return (__nv_fp8_e4m3)a; }
__nv_fp8_e5m2 half_to_e5m2(__half a) { return (__nv_fp8_e5m2)a; }
float from_e4m3(__nv_fp8_e4m3 a) { return (float)a; }
float from_e5m2(__nv_fp8_e5m2 a) { return (float)a; }
