// Markstein's division in float, with fused multiply-adds, from a half-precision reciprocal.
#include <math.h>

// spec: a / b
float markstein_f32(float a, float b) {
    int e;
    float m = frexpf(b, &e);
    _Float16 start = (_Float16)1 / (_Float16)m;
    float y = ldexpf(start, -e);
    y = fmaf(fmaf(-b, y, 1.0f), y, y);
    y = fmaf(fmaf(-b, y, 1.0f), y, y);
    float q = a * y;
    return fmaf(fmaf(-b, q, a), y, q);
}
