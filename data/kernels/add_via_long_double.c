// A double sum rounded to long double first (quickjs-ng/quickjs 1236).
// spec: a + b
double add_via_long_double(double a, double b) { return (long double)a + b; }
