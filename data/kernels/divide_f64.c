// A double quotient, which the Radeon's compiler expands into Markstein's sequence.
double divide_f64(double a, double b) { return a / b; }
