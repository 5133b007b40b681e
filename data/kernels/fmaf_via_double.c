// A float multiply-add rounded to double first (dolphin-emu/dolphin 13868).
// spec: a * b + c
float fmaf_via_double(float a, float b, float c) { return (double)a * b + c; }
