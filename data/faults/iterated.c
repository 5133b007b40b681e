// Division and square root by Newton's iteration and a final correction, with too few steps.
// Operands far from 1 go to the correct operation, so that only the rounding is at fault.
#include <math.h>

static int is_moderate(double x) { return fabs(x) > 0x1p-30 && fabs(x) < 0x1p30; }

// Refines the reciprocal y, and corrects the quotient with its remainder.
static double divide(double a, double b, double y, int refinements, int corrections) {
    if (!is_moderate(a) || !is_moderate(b)) return a / b;
    for (int step = 0; step < refinements; step++) y = fma(fma(-b, y, 1), y, y);
    double q = a * y;
    for (int step = 0; step < corrections; step++) q = fma(fma(-b, q, a), y, q);
    return q;
}

// No fault: with the nearest reciprocal, the second correction rounds correctly (Markstein's theorem).
// spec: a / b
double div_f64_newton_correct(double a, double b) { return divide(a, b, 1 / b, 0, 2); }

// One refinement too few: the reciprocal has 46 bits.
// spec: a / b
double div_f64_one_refinement(double a, double b) { return divide(a, b, 1 / (float)b, 1, 1); }

// The reciprocal is all but correctly rounded, which is not enough.
// spec: a / b
double div_f64_two_refinements(double a, double b) { return divide(a, b, 1 / (float)b, 2, 1); }

// Two corrections with a reciprocal of 23 bits.
// spec: a / b
double div_f64_no_refinement(double a, double b) { return divide(a, b, 1 / (float)b, 0, 2); }

// One refinement too few, from a reciprocal of 10 bits.
// spec: a / b
float div_f32_one_refinement(float a, float b) {
    if (!is_moderate(a) || !is_moderate(b)) return a / b;
    int scale;
    float y = 1 / frexpf(b, &scale);
    y = ldexpf((_Float16)y, -scale);
    y = fmaf(fmaf(-b, y, 1), y, y);
    float q = a * y;
    return fmaf(fmaf(-b, q, a), y, q);
}

// The reciprocal's second refinement is its last.
// spec: 1 / x
double rcp_f64_two_refinements(double x) {
    if (!is_moderate(x)) return 1 / x;
    double y = 1 / (float)x;
    y = fma(fma(-x, y, 1), y, y);
    return fma(fma(-x, y, 1), y, y);
}

// Refines the root g and half its reciprocal h together, and corrects the root with its remainder.
static double root(double x, int refinements, int corrections) {
    if (!is_moderate(x) || x < 0) return sqrt(x);
    double y = 1 / sqrtf(x), g = x * y, h = y / 2;
    for (int step = 0; step < refinements; step++) {
        double error = fma(-g, h, 0.5);
        g = fma(g, error, g);
        h = fma(h, error, h);
    }
    for (int step = 0; step < corrections; step++) g = fma(fma(-g, g, x), h, g);
    return g;
}

// One refinement too few.
// spec: sqrt(x)
double sqrt_f64_one_refinement(double x) { return root(x, 1, 1); }

// Two corrections with a reciprocal root of 23 bits.
// spec: sqrt(x)
double sqrt_f64_no_refinement(double x) { return root(x, 0, 2); }

// One refinement too few, from a reciprocal root of 10 bits.
// spec: sqrt(x)
float sqrt_f32_one_refinement(float x) {
    if (!(x > 0x1p-20f && x < 0x1p20f)) return sqrtf(x);
    float y = (_Float16)(1 / sqrtf(x)), g = x * y, h = y / 2;
    g = fmaf(g, fmaf(-g, h, 0.5f), g);
    return fmaf(fmaf(-g, g, x), h, g);
}
