// Each function asks a CPU and its compiler one question. Where a name ends in _anynan, the compiler or the
// library is free to choose the sign and payload of a NaN result, and only its being a NaN is compared.
#include <math.h>
#include <stdint.h>

// One instruction.
float add(float a, float b) { return a + b; }
float sub(float a, float b) { return a - b; }
float mul(float a, float b) { return a * b; }
float quotient(float a, float b) { return a / b; }
float root(float a) { return sqrtf(a); }
float fused(float a, float b, float c) { return fmaf(a, b, c); }
double add_d(double a, double b) { return a + b; }
double sub_d(double a, double b) { return a - b; }
double mul_d(double a, double b) { return a * b; }
double quotient_d(double a, double b) { return a / b; }
double root_d(double a) { return sqrt(a); }
double fused_d(double a, double b, double c) { return fma(a, b, c); }
long double add_l(long double a, long double b) { return a + b; }
long double mul_l(long double a, long double b) { return a * b; }
long double quotient_l(long double a, long double b) { return a / b; }
long double root_l(long double a) { return sqrtl(a); }
int less(float a, float b) { return a < b; }
int equal_d(double a, double b) { return a == b; }
int truth(float a) { return !a; }

// Conversions.
double widen(float a) { return a; }
float narrow(double a) { return a; }
double narrow_l(long double a) { return a; }
long double widen_l(double a) { return a; }
int to_int(float a) { return a; }
unsigned to_unsigned(double a) { return a; }
long to_long(double a) { return a; }
unsigned long to_unsigned_long(float a) { return a; }
unsigned long to_unsigned_long_d(double a) { return a; }
short to_short(float a) { return a; }
unsigned char to_byte(double a) { return a; }
int to_int_l(long double a) { return a; }
float from_int(int a) { return a; }
float from_long(long a) { return a; }
float from_unsigned_long(unsigned long a) { return a; }
double from_unsigned_long_d(unsigned long a) { return a; }

// Contraction.
float mad(float a, float b, float c) { return a * b + c; }
double mad_d(double a, double b, double c) { return a * b + c; }
double msub_anynan(double a, double b, double c) { return a * b - c; }
float nmad_anynan(float a, float b, float c) { return c - a * b; }
float negated_anynan(float a, float b, float c) { return -(a * b) - c; }
float dot_anynan(float a, float b, float c, float d) { return a * b + c * d; }
float cross_anynan(float a, float b, float c, float d) { return a * b - c * d; }
float later_first_anynan(float a, float b, float c, float d) { float p = a * b, q = c * d; return q + p; }
float across_statements_anynan(float a, float b, float c) { float p = a * b; return p + c; }
float used_twice_anynan(float a, float b, float c) { float p = a * b; return (p + c) * p; }
float summed_twice_anynan(float a, float b, float c, float d) { float p = a * b; return (p + c) * (p - d); }
float through_volatile_anynan(float a, float b, float c) { volatile float p = a * b; return p + c; }
float quarter_anynan(float a, float b) { return a / 4.0f + b; }
double horner_anynan(double x) { return 1.0 + x * (0.5 + x * (0.1 + x * 0.3)); }
long double mad_l_anynan(long double a, long double b, long double c) { return a * b + c; }

// Excess precision.
float sum_anynan(float a, float b, float c) { return a + b + c; }
double there_and_back_anynan(double a, double b) { return a * b / b; }
double assigned_anynan(double a, double b) { double s = a + b; return s - a; }
float cast_anynan(float a, float b) { return (float)(a + b) - a; }
double promoted_anynan(float a, float b, double c) { return a * b + c; }
double literal_anynan(double a) { return a * 0.1; }
float with_int_anynan(float a, int b) { return a + b; }
int compared(float a, float b, float c) { return a * b < c; }
int truncated(double a, double b) { return a * b; }
float chosen_anynan(float a, float b, float c) { return (a > 0 ? a / b : c) - c; }
float times_one_anynan(float a) { return a * 1.0f; }

// Integers.
int shift_left(int a, int b) { return (unsigned)a << b; }
long shift_right(long a, int b) { return a >> b; }
int int_quotient(int a, int b) { return a / b; }
unsigned long int_remainder(unsigned long a, unsigned long b) { return a % b; }

// Exact library functions.
float absolute_anynan(float a) { return fabsf(a); }
double with_sign_anynan(double a, double b) { return copysign(a, b); }
float least_anynan(float a, float b) { return fminf(a, b); }
double greatest_anynan(double a, double b) { return fmax(a, b); }
float below_anynan(float a) { return floorf(a); }
double nearest_anynan(double a) { return rint(a); }
double away_anynan(double a) { return round(a); }
double scaled_anynan(double a, short b) { return ldexp(a, b); }
float fraction_anynan(float a) { int e; return frexpf(a, &e); }
int exponent(double a) { int e; frexp(a, &e); return e; }
