// A float a*b + c: truncating, fused or rounded twice, as the compiler and the chip decide.
float mad(float a, float b, float c) { return a * b + c; }
