// Three floats added from the right, as a compiler or a parallel reduction may reorder them.
float sum_right(float a, float b, float c) { return a + (b + c); }
