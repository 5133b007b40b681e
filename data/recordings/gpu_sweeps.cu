// Kernels for the recorded GPU sweeps, besides the built-in ones.

// spec: a / b
float by_reciprocal(float a, float b) { return a * (1.0f / b); }

// spec: a / b
float corrected(float a, float b) {
    float y = 1.0f / b, q = a * y;
    return fmaf(fmaf(-b, q, a), y, q);
}

// spec: exp(x)
float fast_exp(float x) { return __expf(x); }

// spec: tanh(x)
float tanh_by_exp(float x) { return 1.0f - 2.0f / (expf(2.0f * x) + 1.0f); }

float dot(__nv_fp8_e4m3 a, __nv_fp8_e5m2 b, __half c) { return float(a) * float(b) / 3.0f + __half2float(c); }

double extended(double a, double b) { return (long double)a * b + 1.0L / 3.0L; }

int truncated(float x, unsigned char shift) { return (int)(x * 0.1f) >> shift; }

// spec: a / b
__device__ double by_reciprocal_f64(double a, double b) { return a * (1.0 / b); }

// spec: a / b
__device__ float quotient(float a, float b) { return a / b; }
