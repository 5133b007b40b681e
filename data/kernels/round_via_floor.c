// Rounding to an integer as floor(x + 0.5) (prestodb/presto 5343).
#include <math.h>

// spec: round(x)
double round_via_floor(double x) { return copysign(floor(fabs(x) + 0.5), x); }
