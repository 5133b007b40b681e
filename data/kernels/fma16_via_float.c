// A half-precision multiply-add rounded to float first (llvm/llvm-project 98389).
#include <math.h>

// spec: a * b + c
_Float16 fma16_via_float(_Float16 a, _Float16 b, _Float16 c) { return fmaf(a, b, c); }
