// A half-precision multiply-add done in float, which rounds twice.
// spec: a * b + c
__half reference(__half a, __half b, __half c) {
    float sum = __half2float(a) * __half2float(b) + __half2float(c);
    return __float2half(sum);
}
