// A float quotient, which is approximate on early GPUs and under fast math.
float divide_f32(float a, float b) { return a / b; }
