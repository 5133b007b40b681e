// Operations that go through a wider format or a pair of numbers, and so round twice.
#include <math.h>
#include <stdint.h>
#include <string.h>

// The exact product and sum as pairs, whose low parts are added with an ordinary rounding.
// spec: a * b + c
double fma_f64_pairs(double a, double b, double c) {
    double high = a * b;
    if (!(fabs(high) > 0x1p-900 && fabs(high) < 0x1p900 && fabs(c) < 0x1p900)) return fma(a, b, c);
    double low = fma(a, b, -high), sum = high + c, part = sum - high;
    double lost = (high - (sum - part)) + (c - part);
    return sum + (lost + low);
}

// A double sum, rounded to odd only when it errs on the low side.
// spec: a * b + c
float fma_f32_half_repaired(float a, float b, float c) {
    double product = (double)a * b, sum = product + c, part = sum - product;
    double lost = (product - (sum - part)) + (c - part);
    uint64_t bits;
    memcpy(&bits, &sum, sizeof sum);
    if (isfinite(sum) && lost != 0 && (lost < 0) == (sum < 0)) bits |= 1;
    memcpy(&sum, &bits, sizeof sum);
    return sum;
}

// The quotient is rounded to long double first.
// spec: a / b
double div_f64_extended(double a, double b) { return (long double)a / b; }

// A product with the double reciprocal, which misses the ties of subnormal quotients.
// spec: a / b
float div_f32_double_reciprocal(float a, float b) { return a * (1.0 / b); }

// The root is rounded to long double first.
// spec: sqrt(x)
double sqrt_f64_extended(double x) { return sqrtl(x); }

// The two words are converted apart.
// spec: n
float u64_to_f32_words(uint64_t n) { return (float)(uint32_t)(n >> 32) * 0x1p32f + (float)(uint32_t)n; }

// The integer is rounded to double first.
// spec: n
float i64_to_f32_double(int64_t n) { return (double)n; }
