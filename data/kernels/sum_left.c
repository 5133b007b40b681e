// Three floats added from the left.
float sum_left(float a, float b, float c) { return a + b + c; }
