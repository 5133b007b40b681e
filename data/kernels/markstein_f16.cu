// Markstein's division in half precision, with fused multiply-adds, from a bfloat16 reciprocal.
// spec: a / b
__half markstein_f16(__half a, __half b) {
    __half one = __float2half(1.0f);
    __half y = __float2half(__bfloat162float(__float2bfloat16(1.0f / __half2float(b))));
    y = __hfma(__hfma(-b, y, one), y, y);
    __half q = __hmul_rn(a, y);
    return __hfma(__hfma(-b, q, a), y, q);
}
