// Markstein's division in double, with fused multiply-adds, from a float reciprocal.
#include <math.h>

// spec: a / b
double markstein_f64(double a, double b) {
    int e;
    double m = frexp(b, &e);
    double y = ldexp(1.0f / (float)m, -e);
    y = fma(fma(-b, y, 1.0), y, y);
    y = fma(fma(-b, y, 1.0), y, y);
    double q = a * y;
    return fma(fma(-b, q, a), y, q);
}
