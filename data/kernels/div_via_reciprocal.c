// Division as a product with the reciprocal, which misses exact quotients (pytorch/pytorch 191495).
// spec: a / b
float div_via_reciprocal(float a, float b) { return a * (1.0f / b); }
