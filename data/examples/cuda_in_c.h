// What a C compiler lacks of CUDA for the two bug reports that are written in it.
#include <fenv.h>
#include <math.h>
typedef struct { unsigned short bits; } __nv_bfloat16;
typedef union { float value; unsigned bits; } Single;
typedef union { double value; long long bits; } Double;
#define __bfloat162float(x) (Single){ .bits = (unsigned)(x).bits << 16 }.value
#define __double_as_longlong(x) (Double){ .value = x }.bits
#define __longlong_as_double(n) (Double){ .bits = n }.value
static __nv_bfloat16 __double2bfloat16(double x) {
    int unit = (isfinite(x) && fabs(x) > 0x1p-126 ? ilogb(x) : -126) - 7;
    return (__nv_bfloat16){ (Single){ .value = ldexp(rint(ldexp(x, -unit)), unit) }.bits >> 16 };
}
static double __ddiv_rz(volatile double a, double b) {
    fesetround(FE_TOWARDZERO);
    volatile double q = a / b;
    fesetround(FE_TONEAREST);
    return q;
}
