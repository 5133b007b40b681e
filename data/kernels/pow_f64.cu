// pow on doubles, which fast math leaves alone unless the chip demotes them to floats.
#include <math.h>

double pow_f64(double x, double y) { return pow(x, y); }
