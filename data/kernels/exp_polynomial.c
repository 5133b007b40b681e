// The exponential in float: argument reduction, then Taylor's polynomial of degree 7.
#include <math.h>

// spec: exp(x)
float exp_polynomial(float x) {
    if (x != x) return x;
    if (x > 89.0f) return INFINITY;  // exp(89) is above the largest float
    if (x < -104.0f) return 0.0f;    // exp(-104) is below half the smallest

    // x = k ln 2 + r with |r| about ln 2 / 2 at most. ln 2 is split so that k times its head is exact.
    float k = rintf(x * 0x1.715476p0f);
    float r = fmaf(k, -0x1.62e4p-1f, x);
    r = fmaf(k, -0x1.7f7d1cp-20f, r);

    float p = 1.0f / 5040;
    p = fmaf(p, r, 1.0f / 720);
    p = fmaf(p, r, 1.0f / 120);
    p = fmaf(p, r, 1.0f / 24);
    p = fmaf(p, r, 1.0f / 6);
    p = fmaf(p, r, 0.5f);
    p = fmaf(p, r, 1.0f);
    p = fmaf(p, r, 1.0f);
    return ldexpf(p, (int)k);
}
