// A half-precision multiply-add that rounds the product, and then the sum.
// spec: a * b + c
__half unfused(__half a, __half b, __half c) {
    return __hadd_rn(__hmul_rn(a, b), c);
}
