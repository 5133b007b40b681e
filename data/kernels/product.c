// A float product, which some devices flush to zero.
float product(float a, float b) { return a * b; }
