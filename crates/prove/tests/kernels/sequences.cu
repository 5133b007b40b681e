// Sequences that the prover must bound with no hints.
#include <math.h>

// spec: a / b
double markstein(double a, double b) {
    double y = 1.0 / b;
    double q = a * y;
    return fma(fma(-b, q, a), y, q);
}

// spec: a / b
float markstein_float(float a, float b) {
    float y = 1.0f / b;
    float q = a * y;
    return fmaf(fmaf(-b, q, a), y, q);
}

// spec: a / b
__half markstein_half(__half a, __half b) {
    __half y = (__half)1 / b;
    __half q = a * y;
    return __hfma(__hfma(-b, q, a), y, q);
}

// The Radeon's division, written out, with each product cut to 53 bits.
// spec: a / b
double cut_division(double a, double b) {
    double y = 1.0f / (float)b;
    y = __dmul_rz(__dmul_rz(-b, y) + 1.0, y) + y;
    y = __dmul_rz(__dmul_rz(-b, y) + 1.0, y) + y;
    double q = a * y;
    return __dmul_rz(__dmul_rz(-b, q) + a, y) + q;
}

// spec: 1 / b
double newton_reciprocal(double b) {
    double y = 1.0f / (float)b;
    y = y * (2.0 - b * y);
    return y * (2.0 - b * y);
}

// spec: 1 / b
double fused_reciprocal(double b) {
    double y = 1.0f / (float)b;
    for (int step = 0; step < 3; step++) y = fma(fma(-b, y, 1.0), y, y);
    return y;
}

// From a straight line, which is within 1/17 on [1, 2).
// spec: 1 / b
double line_reciprocal(double b) {
    double y = 24.0 / 17 - 8.0 / 17 * b;
    for (int step = 0; step < 4; step++) y = y + y * (1.0 - b * y);
    return y;
}

// spec: 1 / sqrt(x)
double newton_rsqrt(double x) {
    double y = 1.0f / sqrtf((float)x);
    y = y * (1.5 - 0.5 * x * y * y);
    return y * (1.5 - 0.5 * x * y * y);
}

// Halving and negating the bit pattern does that to the exponent.
// spec: 1 / sqrt(x)
double bit_trick_rsqrt(double x) {
    double y = __longlong_as_double(0x5FE7000000000000 - (__double_as_longlong(x) >> 1));
    for (int step = 0; step < 5; step++) y = y * (1.5 - 0.5 * x * y * y);
    return y;
}

// spec: sqrt(x)
double heron_sqrt(double x) {
    double s = sqrtf((float)x);
    s = 0.5 * (s + x / s);
    return 0.5 * (s + x / s);
}

// spec: sqrt(x)
double fused_sqrt(double x) {
    double y = 1.0f / sqrtf((float)x);
    double g = x * y, h = 0.5 * y;
    double r = fma(-g, h, 0.5);
    g = fma(g, r, g);
    h = fma(h, r, h);
    return fma(fma(-g, g, x), h, g);
}

// spec: a / b
double goldschmidt(double a, double b) {
    double f = 1.0f / (float)b;
    double n = a * f, d = b * f;
    for (int step = 0; step < 2; step++) {
        f = 2.0 - d;
        n = n * f;
        d = d * f;
    }
    return n;
}

// spec: a / b
double times_reciprocal(double a, double b) { return a * (1.0 / b); }

double length(double x, double y) { return sqrt(x * x + y * y); }

// spec: exp(x)
double horner_exp(double x) {
    double p = 1.0 / 39916800;
    p = p * x + 1.0 / 3628800;
    p = p * x + 1.0 / 362880;
    p = p * x + 1.0 / 40320;
    p = p * x + 1.0 / 5040;
    p = p * x + 1.0 / 720;
    p = p * x + 1.0 / 120;
    p = p * x + 1.0 / 24;
    p = p * x + 1.0 / 6;
    p = p * x + 0.5;
    p = p * x + 1.0;
    return p * x + 1.0;
}

double sum(double a, double b, double c, double d) { return a + b + c + d; }

double branches(double x, double y) { return x < y ? (y - x) * x : x * x + y; }

// spec: 1 / b
double scaled_reciprocal(double b) {
    int e;
    double m = frexp(b, &e);
    return ldexp(fused_reciprocal(m), -e);
}
