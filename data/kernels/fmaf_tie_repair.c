// A float multiply-add in double whose repair misses subnormal results (rust-lang/compiler-builtins 1262).
#include <math.h>
#include <stdint.h>
#include <string.h>

// spec: a * b + c
float fmaf_tie_repair(float a, float b, float c) {
    double product = (double)a * b, sum = product + c;
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    // A midpoint of two normal floats ends in a one and 28 zeros. That of two subnormal ones does not.
    if (!isfinite(sum) || (bits & 0x1FFFFFFF) != 0x10000000) return sum;
    double part = sum - product;
    double lost = (product - (sum - part)) + (c - part);
    if (lost != 0) bits += (lost < 0) == (sum < 0) ? 1 : -1;
    memcpy(&sum, &bits, sizeof sum);
    return sum;
}
