// spec: a * b + c
float soft_fmaf(float a, float b, float c);
