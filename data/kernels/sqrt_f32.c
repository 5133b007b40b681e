// A float square root, which is approximate on early GPUs and under fast math.
#include <math.h>

float sqrt_f32(float x) { return sqrtf(x); }
