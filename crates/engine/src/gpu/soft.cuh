// Software arithmetic, for the formats and the rules that no carrier can do. It follows the float crate:
// each operation makes an Exact, and ends in the one rounding routine. Flags are not kept.

enum Encoding { Ieee, NoInfinity, ExplicitLeadingBit };
enum Rounding { NearestEven, NearestAway, TowardZero, Up, Down, Odd };
enum Flush { Never, Tiny, Subnormal };
enum DefaultNan { Quiet, NegativeQuiet, AllOnes };
enum Propagation { NoOperand, First, SignallingFirst, LargerFraction };
enum Operation { Add, Sub, Mul, Div, Sqrt, Fma, Convert, RoundToIntegral };

DEVICE int length(u128 x) { return x >> 64 ? 128 - leading_zeros((u64)(x >> 64)) : 64 - leading_zeros((u64)x); }
DEVICE u128 low_mask(int bits) { return bits < 128 ? ((u128)1 << bits) - 1 : ~(u128)0; }

struct Format {
    int exponent_bits, precision;
    Encoding encoding;
    DEVICE int fraction_bits() const { return precision - 1; }
    DEVICE int exponent_shift() const { return fraction_bits() + (encoding == ExplicitLeadingBit); }
    DEVICE int top_field() const { return (1 << exponent_bits) - 1; }
    DEVICE int min_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
    DEVICE int max_exponent() const { return 1 - min_exponent() + (encoding == NoInfinity); }
    DEVICE int min_unit() const { return min_exponent() - fraction_bits(); }
    DEVICE u128 infinite_rank() const {
        return (u128)top_field() << fraction_bits() | (encoding == NoInfinity ? low_mask(fraction_bits()) : 0);
    }
    DEVICE u128 from_rank(bool negative, u128 rank) const {
        u128 field = rank >> fraction_bits(), leading = encoding == ExplicitLeadingBit && field != 0;
        return (u128)negative << (exponent_bits + exponent_shift()) | field << exponent_shift()
            | leading << fraction_bits() | (rank & low_mask(fraction_bits()));
    }
    DEVICE u128 nan(bool negative, u128 fraction) const { return from_rank(negative, infinite_rank() | fraction); }
};

struct Env {
    Rounding rounding;
    bool tiny_before_rounding, flush_operands;
    Flush flush_result;
    bool saturate;
    DefaultNan default_nan;
    Propagation propagation;
    int order[3];
    bool keeps_signalling, invalid_product_wins;
};

struct Exact {
    bool negative;
    u128 significand;
    int exponent;
    bool sticky;
    DEVICE int binade() const { return exponent + length(significand) - 1; }
};

// A value taken apart. A NaN's significand is its fraction, moved to the top of the word.
struct Value : Exact {
    bool nan, signalling, infinite;
    DEVICE bool zero() const { return !nan && !infinite && significand == 0; }
};

DEVICE Value unpack(Format format, u128 bits, bool flush = false) {
    int field = (int)(bits >> format.exponent_shift()) & format.top_field();
    u128 fraction = bits & low_mask(format.fraction_bits());
    bool leading = format.encoding == ExplicitLeadingBit ? bits >> format.fraction_bits() & 1 : field != 0;
    u128 rank = (u128)field << format.fraction_bits() | fraction;
    Value x;
    x.negative = bits >> (format.exponent_bits + format.exponent_shift()) & 1;
    x.infinite = leading && format.encoding != NoInfinity && rank == format.infinite_rank();
    x.nan = (!leading && field != 0) || (!x.infinite && rank >= format.infinite_rank());
    x.signalling = x.nan && (fraction >> (format.fraction_bits() - 1) == 0 || !leading);
    x.significand = x.nan ? fraction << (128 - format.fraction_bits())
        : flush && !leading ? 0 : (u128)leading << format.fraction_bits() | fraction;
    x.exponent = most(field, 1) - 1 + format.min_unit();
    x.sticky = false;
    return x;
}

// The magnitude as a multiple of 2^unit, rounded.
DEVICE u128 round_to_unit(Exact x, int unit, Rounding rounding) {
    int cut = unit - x.exponent;
    if (cut <= 0) return x.significand << -cut;
    u128 kept = cut < 128 ? x.significand >> cut : 0;
    bool half = cut <= 128 && x.significand >> (cut - 1) & 1;
    bool rest = x.sticky || (x.significand & low_mask(cut - 1)) != 0, odd = kept & 1;
    switch (rounding) {
    case NearestEven: return kept + (half && (rest || odd));
    case NearestAway: return kept + half;
    case TowardZero: return kept;
    case Odd: return kept | (half || rest);
    default: return kept + ((half || rest) && x.negative == (rounding == Down));
    }
}

DEVICE u128 infinity(bool negative, Format format, Env env) {
    return format.from_rank(negative, format.infinite_rank() - env.saturate);
}

DEVICE u128 round_exact(Exact x, Format format, Env env) {
    if (x.significand == 0) return format.from_rank(x.negative, 0);
    int binade = x.binade(), unit = most(binade, format.min_exponent()) - format.fraction_bits();
    u128 rank = binade > format.max_exponent() ? format.infinite_rank()
        : ((u128)(unit - format.min_unit()) << format.fraction_bits()) + round_to_unit(x, unit, env.rounding);
    if (rank >= format.infinite_rank()) {
        bool away = env.rounding <= NearestAway || env.rounding == (x.negative ? Down : Up);
        return away ? infinity(x.negative, format, env) : format.from_rank(x.negative, format.infinite_rank() - 1);
    }
    bool flush = env.flush_result == Subnormal && rank >> format.fraction_bits() == 0;
    if (env.flush_result == Tiny && binade < format.min_exponent()) {
        flush = env.tiny_before_rounding || binade < format.min_exponent() - 1
            || round_to_unit(x, format.min_unit() - 1, env.rounding) >> format.precision == 0;
    }
    return format.from_rank(x.negative, flush ? 0 : rank);
}

DEVICE u128 default_nan(Format format, Env env) {
    u128 quiet = (u128)1 << (format.fraction_bits() - 1);
    return format.nan(env.default_nan == NegativeQuiet, env.default_nan == AllOnes ? 2 * quiet - 1 : quiet);
}

template <int N> DEVICE u128 chosen_nan(const Value (&x)[N], Format format, Env env) {
    Value chosen = {};
#pragma unroll
    for (int at = 0; at < 3; at++) {
        int position = env.propagation == LargerFraction ? at : env.order[at];
        if (env.propagation == NoOperand || position >= N || !x[position].nan) continue;
        const Value &next = x[position];
        bool louder = env.propagation == SignallingFirst && next.signalling && !chosen.signalling;
        bool larger = env.propagation == LargerFraction
            && (next.significand > chosen.significand || (next.significand == chosen.significand && !next.negative));
        if (!chosen.nan || louder || larger) chosen = next;
    }
    if (!chosen.nan) return default_nan(format, env);
    u128 fraction = chosen.significand >> (128 - format.fraction_bits());
    return format.nan(chosen.negative, fraction | (u128)(!env.keeps_signalling || fraction == 0) << (format.fraction_bits() - 1));
}

// A finite term of 256 bits: the product of two significands needs 226.
struct Term {
    bool negative;
    u128 high, low;
    int exponent;
    DEVICE int bits() const { return high ? 128 + length(high) : length(low); }
    DEVICE void raise(int by) {
        if (by >= 128) high = low << (by - 128), low = 0;
        else if (by) high = high << by | low >> (128 - by), low <<= by;
        exponent -= by;
    }
    // Returns whether a set bit was lost.
    DEVICE bool lower(int by) {
        bool lost = (low & low_mask(by)) != 0 || (by > 128 && (high & low_mask(by - 128)) != 0);
        if (by >= 128) low = by < 256 ? high >> (by - 128) : 0, high = 0;
        else if (by) low = low >> by | high << (128 - by), high >>= by;
        exponent += by;
        return lost;
    }
    DEVICE Exact cut(bool sticky) {
        sticky |= lower(length(high));
        return {negative, low, exponent, sticky};
    }
};

DEVICE Term term(Exact x) { return {x.negative, 0, x.significand, x.exponent}; }

DEVICE Term product(Exact a, Exact b) {
    u128 a0 = (u64)a.significand, a1 = a.significand >> 64, b0 = (u64)b.significand, b1 = b.significand >> 64;
    u128 first = a0 * b0, middle = a1 * b0 + a0 * b1 + (first >> 64);
    return {a.negative != b.negative, a1 * b1 + (middle >> 64), middle << 64 | (u64)first, a.exponent + b.exponent};
}

DEVICE Exact sum(Term a, Term b, Rounding rounding) {
    if (!a.bits() && !b.bits()) return {a.negative == b.negative ? a.negative : rounding == Down, 0, 0, false};
    if (!a.bits() || !b.bits()) return (a.bits() ? a : b).cut(false);
    // With both leading bits at 254, bits are lost only where the sum keeps far more than any format needs.
    a.raise(255 - a.bits());
    b.raise(255 - b.bits());
    bool swap = a.exponent != b.exponent ? a.exponent < b.exponent : a.high != b.high ? a.high < b.high : a.low < b.low;
    Term large = swap ? b : a, small = swap ? a : b;
    bool sticky = small.lower(least(large.exponent - small.exponent, 256));
    if (large.negative == small.negative) {
        large.low += small.low;
        large.high += small.high + (large.low < small.low);
    } else {
        large.high -= small.high + (large.low < small.low || (large.low == small.low && sticky));
        large.low -= small.low + sticky;
        if (!large.bits()) large.negative = rounding == Down;
    }
    return large.cut(sticky);
}

// Long division of nonzero numbers, to at least two bits more than `precision`.
DEVICE Exact quotient(Exact a, Exact b, int precision) {
    u128 rest = a.significand << (120 - length(a.significand)), divisor = b.significand << (120 - length(b.significand));
    u128 whole = 0;
#pragma unroll 1
    for (int step = 0; step < precision + 3; step++) {
        bool fits = rest >= divisor;
        whole = 2 * whole + fits;
        rest = 2 * (fits ? rest - divisor : rest);
    }
    return {a.negative != b.negative, whole, a.binade() - b.binade() - precision - 2, rest != 0};
}

// The root of a positive number, digit by digit, to two bits more than `precision`.
DEVICE Exact root(Exact a, int precision) {
    u128 digits = a.significand << (127 + (a.binade() & 1) - length(a.significand)), whole = 0, rest = 0;
#pragma unroll 1
    for (int step = 0; step < precision + 2; step++) {
        rest = rest << 2 | digits >> 126;
        digits <<= 2;
        bool fits = rest > 4 * whole;
        if (fits) rest -= 4 * whole + 1;
        whole = 2 * whole + fits;
    }
    return {false, whole, (a.binade() >> 1) - precision - 1, rest != 0 || digits != 0};
}

template <int N> DEVICE u128 arithmetic(Operation operation, Rounding direction, const Value (&x)[N], Format format, Env env) {
    Value a = x[0], b = x[N > 1], c = x[N - 1];
    bool signs_differ = a.negative != b.negative, bad_product = (a.infinite && b.zero()) || (a.zero() && b.infinite);
    if (a.nan || b.nan || c.nan) {
        bool by_default = operation == Fma && bad_product && env.invalid_product_wins && !c.signalling;
        return by_default ? default_nan(format, env) : chosen_nan(x, format, env);
    }
    Exact exact = a;
    bool invalid = false, infinite = a.infinite, negative = a.negative;
    if (operation == Add || operation == Sub || operation == Fma) {
        c.negative ^= operation == Sub;
        if (operation == Fma) invalid = bad_product, infinite |= b.infinite, negative = signs_differ;
        invalid |= infinite && c.infinite && negative != c.negative;
        if (!infinite) infinite = c.infinite, negative = c.negative;
        exact = sum(operation == Fma ? product(a, b) : term(a), term(c), env.rounding);
    } else if (operation == Mul) {
        invalid = bad_product, infinite |= b.infinite, negative = signs_differ;
        exact = product(a, b).cut(false);
    } else if (operation == Div) {
        invalid = (a.infinite && b.infinite) || (a.zero() && b.zero()), infinite |= b.zero(), negative = signs_differ;
        exact = infinite || a.zero() || b.infinite ? Exact{negative, 0, 0, false} : quotient(a, b, format.precision);
    } else if (operation == Sqrt && !a.zero()) {
        invalid = a.negative;
        exact = root(a, format.precision);
    } else if (operation == RoundToIntegral && a.exponent < 0) {
        exact = {a.negative, round_to_unit(a, 0, direction), 0, false};
    }
    return invalid ? default_nan(format, env) : infinite ? infinity(negative, format, env) : round_exact(exact, format, env);
}

DEVICE u128 scale(Value a, int power, Format format, Env env) {
    // Any power beyond 2^24 takes every format out of every other's range.
    a.exponent += most(least(power, 1 << 24), -(1 << 24));
    const Value operands[] = {a};
    return arithmetic(Convert, NearestEven, operands, format, env);
}

DEVICE u32 log_b(Value a) { return a.nan || a.infinite || a.zero() ? 0 : a.binade(); }

// 1, 2 or 4 for less, equal or greater; 8 if unordered.
DEVICE int order(Value a, Value b) {
    if (a.nan || b.nan) return 8;
    if (a.zero() && b.zero()) return 2;
    if (a.zero() || b.zero() || a.negative != b.negative) return (a.zero() ? !b.negative : a.negative) ? 1 : 4;
    int high_a = a.infinite ? 1 << 30 : a.binade(), high_b = b.infinite ? 1 << 30 : b.binade();
    u128 low_a = a.significand << (128 - length(a.significand)), low_b = b.significand << (128 - length(b.significand));
    if (high_a == high_b && low_a == low_b) return 2;
    return (high_a != high_b ? high_a < high_b : low_a < low_b) != a.negative ? 1 : 4;
}

struct IntType {
    int bits;
    bool is_signed;
    DEVICE bool is_negative(u64 a) const { return is_signed && a >> (bits - 1); }
    DEVICE u64 wrap(bool negative, u64 magnitude) const { return (negative ? -magnitude : magnitude) & low_mask(bits); }
    DEVICE u64 magnitude(u64 a) const { return wrap(is_negative(a), a); }
};

DEVICE u128 from_integer(IntType type, u64 a, Format format, Env env) {
    return round_exact({type.is_negative(a), type.magnitude(a), 0, false}, format, env);
}

DEVICE u64 to_integer(Value a, IntType type, Rounding rounding) {
    if (a.nan || a.zero()) return 0;
    u128 limit = a.negative ? (u128)type.is_signed << (type.bits - 1) : low_mask(type.bits - type.is_signed);
    return type.wrap(a.negative, a.infinite || a.binade() >= 64 ? limit : least(round_to_unit(a, 0, rounding), limit));
}

DEVICE u64 divide_integers(IntType type, u64 a, u64 b, bool remainder) {
    if (b == 0) return 0;
    u64 x = type.magnitude(a), y = type.magnitude(b);
    return remainder ? type.wrap(type.is_negative(a), x % y) : type.wrap(type.is_negative(a) != type.is_negative(b), x / y);
}
