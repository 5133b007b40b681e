// Arithmetic in integers, as an emulator or a hardware model does it, with one fault seeded at a time.
// Each operation takes the fault as a constant; with NONE it is correctly rounded.
#include <math.h>
#include <stdint.h>
#include <string.h>

#define NONE 0
#define TIES_AWAY 1
#define TIES_DOWN 2
#define STICKY_GAP 3
#define CARRY_LOST 4
#define NO_OVERFLOW 5
#define SUBNORMAL_STICKY 6
#define SUBNORMAL_TWICE 7
#define SUBNORMAL_LIMIT 8
#define SUBNORMAL_WRAPS 9
#define NO_STICKY 10
#define SHORT_STICKY 11
#define SHORT_PRODUCT 12
#define FAR_TERM 13
#define ZERO_SIGN 14
#define ONE_STEP_SHORT 15

static float float_of(uint32_t bits) { float x; memcpy(&x, &bits, sizeof x); return x; }
static double double_of(uint64_t bits) { double x; memcpy(&x, &bits, sizeof x); return x; }
static _Float16 half_of(uint16_t bits) { _Float16 x; memcpy(&x, &bits, sizeof x); return x; }
static uint64_t bits_of(double x) { uint64_t bits; memcpy(&bits, &x, sizeof x); return bits; }

// A finite nonzero x is digits_of(x) * 2^scale_of(x), and the significand has 53 bits.
static uint64_t digits_of(double x) {
    uint64_t fraction = bits_of(x) & 0xFFFFFFFFFFFFFull;
    return fabs(x) < 0x1p-1022 ? fraction << (__builtin_clzll(fraction) - 11) : fraction | 1ull << 52;
}

static int scale_of(double x) {
    int field = bits_of(x) >> 52 & 0x7FF;
    return field == 0 ? -1063 - __builtin_clzll(bits_of(x) & 0xFFFFFFFFFFFFFull) : field - 1075;
}

static int is_special(double x) { return x == 0 || !isfinite(x); }

// Shifts right, and sets the last bit if any that is shifted out is set.
static uint64_t shift_sticky(uint64_t digits, int count) {
    if (count > 63) return digits != 0;
    return digits >> count | (digits >> count << count != digits);
}

// Whether cutting `cut` bits from `digits` rounds up.
static int rounds_up(uint64_t digits, int cut, int fault) {
    uint64_t half = 1ull << (cut - 1), rest = digits & (2 * half - 1);
    if (fault == STICKY_GAP) rest &= ~(half >> 17);
    if (fault == TIES_AWAY) return rest >= half;
    if (fault == TIES_DOWN) return rest > half;
    return rest > half || (rest == half && (digits >> cut & 1));
}

// The bits of digits * 2^scale, for digits from 1 to 2^63 - 1, rounded to `precision` bits in a format
// with `range` exponent bits.
static uint64_t round_pack(int negative, uint64_t digits, int scale, int precision, int range, int fault) {
    int zeros = __builtin_clzll(digits) - 1, cut = 63 - precision, top = (1 << range) - 1;
    int field = scale - zeros + 62 + top / 2;
    uint64_t sign = (uint64_t)negative << (precision - 1 + range);
    digits <<= zeros;
    if (field >= top) return sign | (uint64_t)top << (precision - 1);
    if (field < 1) {
        int count = 1 - field;
        if (fault == SUBNORMAL_TWICE) digits = ((digits >> cut) + rounds_up(digits, cut, NONE)) << cut;
        if (fault == SUBNORMAL_LIMIT && count >= precision) return sign;
        if (fault == SUBNORMAL_WRAPS) count &= 255;
        if (fault == SUBNORMAL_STICKY) digits = count > 63 ? 0 : digits >> count;
        else digits = shift_sticky(digits, count);
        field = 1;
    }
    uint64_t kept = digits >> cut;
    int up = rounds_up(digits, cut, fault);
    if (fault == CARRY_LOST && kept + up == 1ull << precision) return sign | (uint64_t)field << (precision - 1);
    if (fault == NO_OVERFLOW && kept + up == 1ull << precision && field == top - 1) up = 0;
    return sign | (((uint64_t)(field - 1) << (precision - 1)) + kept + up);
}

static uint64_t align(uint64_t digits, int count, int fault) {
    if ((fault == FAR_TERM || fault == NO_STICKY) && count > 63) return 0;
    return fault == NO_STICKY ? digits >> count : shift_sticky(digits, count);
}

static float fma32(float a, float b, float c, int fault) {
    if (is_special(a) || is_special(b) || is_special(c)) return (double)a * b + c;
    // Both terms start at bit 60 or 61, and end in enough zeros to lose none while they can cancel.
    uint64_t product = (digits_of(a) >> 29) * (digits_of(b) >> 29) << 14, addend = digits_of(c) << 9;
    int product_scale = scale_of(a) + scale_of(b) + 44, addend_scale = scale_of(c) - 9;
    int scale = product_scale > addend_scale ? product_scale : addend_scale;
    int negative = (a < 0) != (b < 0);
    if (fault == SHORT_PRODUCT) product = shift_sticky(product, 16) << 16;
    product = align(product, scale - product_scale, fault);
    addend = align(addend, scale - addend_scale, fault);
    if (negative == (c < 0)) return float_of(round_pack(negative, product + addend, scale, 24, 8, fault));
    if (product == addend) return fault == ZERO_SIGN && negative ? -0.0f : 0.0f;
    if (product > addend) return float_of(round_pack(negative, product - addend, scale, 24, 8, fault));
    return float_of(round_pack(!negative, addend - product, scale, 24, 8, fault));
}

// The sticky bit of a remainder. SHORT_STICKY looks at its high word only.
static int is_inexact(uint64_t remainder, int fault) {
    if (fault == NO_STICKY) return 0;
    return (fault == SHORT_STICKY ? remainder >> 32 : remainder) != 0;
}

static float div32(float a, float b, int fault) {
    if (is_special(a) || is_special(b)) return a / b;
    uint64_t dividend = digits_of(a) << 11, divisor = digits_of(b) >> 29;
    uint64_t digits = dividend / divisor << 1 | is_inexact(dividend % divisor, fault);
    return float_of(round_pack((a < 0) != (b < 0), digits, scale_of(a) - scale_of(b) - 41, 24, 8, fault));
}

// Long division, eleven bits a step.
static double div64(double a, double b, int fault) {
    if (is_special(a) || is_special(b)) return a / b;
    uint64_t remainder = digits_of(a), divisor = digits_of(b), digits = 0;
    for (int step = 0; step < 5; step++) {
        digits = (digits << 11) + (remainder << 11) / divisor;
        remainder = (remainder << 11) % divisor;
    }
    digits = digits << 1 | is_inexact(remainder, fault);
    return double_of(round_pack((a < 0) != (b < 0), digits, scale_of(a) - scale_of(b) - 56, 53, 11, fault));
}

// The square root, a bit a step, to `steps` bits.
static uint64_t root(double x, int steps, int precision, int range, int fault) {
    int odd = scale_of(x) & 1;
    uint64_t pending = digits_of(x) << (10 + odd), remainder = 0, digits = 0;
    for (int step = 0; step < steps; step++) {
        remainder = remainder << 2 | pending >> 62;
        pending <<= 2;
        uint64_t trial = 4 * digits + 1;
        int fits = remainder >= trial && !(fault == ONE_STEP_SHORT && step == steps - 1);
        remainder -= fits ? trial : 0;
        digits = 2 * digits + fits;
    }
    digits = digits << 1 | is_inexact(remainder, fault);
    return round_pack(0, digits, (scale_of(x) - odd) / 2 + 26 - steps, precision, range, fault);
}

static float sqrt32(float x, int steps, int fault) {
    return is_special(x) || x < 0 ? sqrtf(x) : float_of(root(x, steps, 24, 8, fault));
}

static double sqrt64(double x, int fault) {
    return is_special(x) || x < 0 ? sqrt(x) : double_of(root(x, 54, 53, 11, fault));
}

// SHORT_STICKY leaves out the last byte of the significand.
static uint64_t narrow(double x, int precision, int range, int fault) {
    uint64_t digits = fault == SHORT_STICKY ? digits_of(x) >> 8 << 8 : digits_of(x);
    return round_pack(x < 0, digits, scale_of(x), precision, range, fault);
}

static float f64_to_f32(double x, int fault) { return is_special(x) ? (float)x : float_of(narrow(x, 24, 8, fault)); }

static _Float16 f32_to_f16(float x, int fault) {
    return is_special(x) ? (_Float16)x : half_of(narrow(x, 11, 5, fault));
}

static uint64_t from_u64(uint64_t n, int precision, int range, int fault) {
    if (n == 0) return 0;
    if (n >> 63) return round_pack(0, align(n, 1, fault), 1, precision, range, fault);
    return round_pack(0, n, 0, precision, range, fault);
}

// No fault.
// spec: a * b + c
float fma_f32_correct(float a, float b, float c) { return fma32(a, b, c, NONE); }

// Ties go away from zero.
// spec: a * b + c
float fma_f32_ties_away(float a, float b, float c) { return fma32(a, b, c, TIES_AWAY); }

// The sticky bit misses one place.
// spec: a * b + c
float fma_f32_sticky_gap(float a, float b, float c) { return fma32(a, b, c, STICKY_GAP); }

// A carry out of the significand does not reach the exponent.
// spec: a * b + c
float fma_f32_carry_lost(float a, float b, float c) { return fma32(a, b, c, CARRY_LOST); }

// Rounding up from the largest number does not overflow.
// spec: a * b + c
float fma_f32_no_overflow(float a, float b, float c) { return fma32(a, b, c, NO_OVERFLOW); }

// The subnormal shift keeps no sticky bit.
// spec: a * b + c
float fma_f32_subnormal_sticky(float a, float b, float c) { return fma32(a, b, c, SUBNORMAL_STICKY); }

// A subnormal result is rounded before its shift and again after it.
// spec: a * b + c
float fma_f32_subnormal_twice(float a, float b, float c) { return fma32(a, b, c, SUBNORMAL_TWICE); }

// The subnormal shift gives up one place too early.
// spec: a * b + c
float fma_f32_subnormal_limit(float a, float b, float c) { return fma32(a, b, c, SUBNORMAL_LIMIT); }

// The sticky bit is dropped.
// spec: a * b + c
float fma_f32_no_sticky(float a, float b, float c) { return fma32(a, b, c, NO_STICKY); }

// The product's last three bits are merged into one.
// spec: a * b + c
float fma_f32_short_product(float a, float b, float c) { return fma32(a, b, c, SHORT_PRODUCT); }

// A term that is shifted out altogether leaves no sticky bit.
// spec: a * b + c
float fma_f32_far_term(float a, float b, float c) { return fma32(a, b, c, FAR_TERM); }

// Exact cancellation keeps the product's sign.
// spec: a * b + c
float fma_f32_zero_sign(float a, float b, float c) { return fma32(a, b, c, ZERO_SIGN); }

// No fault.
// spec: a / b
float div_f32_correct(float a, float b) { return div32(a, b, NONE); }

// The sticky bit is dropped.
// spec: a / b
float div_f32_no_sticky(float a, float b) { return div32(a, b, NO_STICKY); }

// Ties go away from zero.
// spec: a / b
float div_f32_ties_away(float a, float b) { return div32(a, b, TIES_AWAY); }

// A subnormal result is rounded before its shift and again after it.
// spec: a / b
float div_f32_subnormal_twice(float a, float b) { return div32(a, b, SUBNORMAL_TWICE); }

// The subnormal shift gives up one place too early.
// spec: a / b
float div_f32_subnormal_limit(float a, float b) { return div32(a, b, SUBNORMAL_LIMIT); }

// No fault.
// spec: a / b
double div_f64_correct(double a, double b) { return div64(a, b, NONE); }

// The sticky bit misses the low places.
// spec: a / b
double div_f64_short_sticky(double a, double b) { return div64(a, b, SHORT_STICKY); }

// Ties go toward zero.
// spec: a / b
double div_f64_ties_down(double a, double b) { return div64(a, b, TIES_DOWN); }

// The subnormal shift keeps no sticky bit.
// spec: a / b
double div_f64_subnormal_sticky(double a, double b) { return div64(a, b, SUBNORMAL_STICKY); }

// A subnormal result is rounded before its shift and again after it.
// spec: a / b
double div_f64_subnormal_twice(double a, double b) { return div64(a, b, SUBNORMAL_TWICE); }

// The subnormal shift count has only eight bits.
// spec: a / b
double div_f64_subnormal_wraps(double a, double b) { return div64(a, b, SUBNORMAL_WRAPS); }

// No fault.
// spec: sqrt(x)
float sqrt_f32_correct(float x) { return sqrt32(x, 25, NONE); }

// The sticky bit is dropped.
// spec: sqrt(x)
float sqrt_f32_no_sticky(float x) { return sqrt32(x, 40, NO_STICKY); }

// The last step is left out.
// spec: sqrt(x)
float sqrt_f32_one_step_short(float x) { return sqrt32(x, 25, ONE_STEP_SHORT); }

// No fault.
// spec: sqrt(x)
double sqrt_f64_correct(double x) { return sqrt64(x, NONE); }

// The sticky bit misses the low places.
// spec: sqrt(x)
double sqrt_f64_short_sticky(double x) { return sqrt64(x, SHORT_STICKY); }

// The sticky bit is dropped.
// spec: sqrt(x)
double sqrt_f64_no_sticky(double x) { return sqrt64(x, NO_STICKY); }

// No fault.
// spec: x
float f64_to_f32_correct(double x) { return f64_to_f32(x, NONE); }

// Ties go away from zero.
// spec: x
float f64_to_f32_ties_away(double x) { return f64_to_f32(x, TIES_AWAY); }

// The sticky bit misses the low places.
// spec: x
float f64_to_f32_short_sticky(double x) { return f64_to_f32(x, SHORT_STICKY); }

// The sticky bit misses one place.
// spec: x
float f64_to_f32_sticky_gap(double x) { return f64_to_f32(x, STICKY_GAP); }

// A carry out of the significand does not reach the exponent.
// spec: x
float f64_to_f32_carry_lost(double x) { return f64_to_f32(x, CARRY_LOST); }

// Rounding up from the largest number does not overflow.
// spec: x
float f64_to_f32_no_overflow(double x) { return f64_to_f32(x, NO_OVERFLOW); }

// The subnormal shift keeps no sticky bit.
// spec: x
float f64_to_f32_subnormal_sticky(double x) { return f64_to_f32(x, SUBNORMAL_STICKY); }

// A subnormal result is rounded before its shift and again after it.
// spec: x
float f64_to_f32_subnormal_twice(double x) { return f64_to_f32(x, SUBNORMAL_TWICE); }

// The subnormal shift gives up one place too early.
// spec: x
float f64_to_f32_subnormal_limit(double x) { return f64_to_f32(x, SUBNORMAL_LIMIT); }

// No fault.
// spec: x
_Float16 f32_to_f16_correct(float x) { return f32_to_f16(x, NONE); }

// Ties go toward zero.
// spec: x
_Float16 f32_to_f16_ties_down(float x) { return f32_to_f16(x, TIES_DOWN); }

// A subnormal result is rounded before its shift and again after it.
// spec: x
_Float16 f32_to_f16_subnormal_twice(float x) { return f32_to_f16(x, SUBNORMAL_TWICE); }

// The subnormal shift gives up one place too early.
// spec: x
_Float16 f32_to_f16_subnormal_limit(float x) { return f32_to_f16(x, SUBNORMAL_LIMIT); }

// No fault.
// spec: n
float u64_to_f32_correct(uint64_t n) { return float_of(from_u64(n, 24, 8, NONE)); }

// The sticky bit is dropped.
// spec: n
float u64_to_f32_no_sticky(uint64_t n) { return float_of(from_u64(n, 24, 8, NO_STICKY)); }

// Ties go away from zero.
// spec: n
float u64_to_f32_ties_away(uint64_t n) { return float_of(from_u64(n, 24, 8, TIES_AWAY)); }

// No fault.
// spec: n
double u64_to_f64_correct(uint64_t n) { return double_of(from_u64(n, 53, 11, NONE)); }

// The sticky bit is dropped.
// spec: n
double u64_to_f64_no_sticky(uint64_t n) { return double_of(from_u64(n, 53, 11, NO_STICKY)); }
