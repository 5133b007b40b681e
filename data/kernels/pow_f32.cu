// pow on floats, which fast math turns into exp2(y * log2(x)).
#include <math.h>

float pow_f32(float x, float y) { return pow(x, y); }
