// The GPU's half-precision multiply-add, which rounds once.
// spec: a * b + c
__half hfma(__half a, __half b, __half c) { return __hfma(a, b, c); }
