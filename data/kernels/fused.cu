// fmaf, which rounds once on every device; fused:rn, :rz, :ru and :rd are CUDA's four intrinsics.
#include <math.h>

float rn(float a, float b, float c) { return __fmaf_rn(a, b, c); }
float rz(float a, float b, float c) { return __fmaf_rz(a, b, c); }
float ru(float a, float b, float c) { return __fmaf_ru(a, b, c); }
float rd(float a, float b, float c) { return __fmaf_rd(a, b, c); }

float fused(float a, float b, float c) { return fmaf(a, b, c); }
