// The reciprocal of a rounded square root, taken for a correct rsqrt (openxla/xla 40862).
#include <math.h>

// spec: rsqrt(x)
double rsqrt_via_sqrt(double x) { return 1 / sqrt(x); }
