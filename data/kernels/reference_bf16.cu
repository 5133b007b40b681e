// A bfloat16 multiply-add done in float, which rounds twice.
// spec: a * b + c
__nv_bfloat16 reference_bf16(__nv_bfloat16 a, __nv_bfloat16 b, __nv_bfloat16 c) {
    float sum = __bfloat162float(a) * __bfloat162float(b) + __bfloat162float(c);
    return __float2bfloat16(sum);
}
