// A double multiply-add in long double, which rounds three times (mingw-w64 commit c7fb1a6e).
// spec: a * b + c
double fma_via_long_double(double a, double b, double c) { return (long double)a * b + c; }
