// A bfloat16 multiply-add in double, which is not wide enough (JuliaMath/BFloat16s.jl 103).
// spec: a * b + c
__nv_bfloat16 fma_bf16_via_double(__nv_bfloat16 a, __nv_bfloat16 b, __nv_bfloat16 c) {
    return __double2bfloat16((double)__bfloat162float(a) * __bfloat162float(b) + __bfloat162float(c));
}
