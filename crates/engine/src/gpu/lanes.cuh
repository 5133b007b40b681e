// What lane code needs besides single instructions.

DEVICE u32 pack(u32 low, u32 high) { return low | high << 16; }

// The odd one of a result rounded down and rounded up. An exact zero is the one that rounding up gives.
template <class T> DEVICE T odd_of(T down, T up) { return down & 1 ? down : up; }
template <class T> DEVICE T add_ro(T a, T b) { return odd_of(add_rd(a, b), add_ru(a, b)); }
template <class T> DEVICE T sub_ro(T a, T b) { return odd_of(sub_rd(a, b), sub_ru(a, b)); }
template <class T> DEVICE T mul_ro(T a, T b) { return odd_of(mul_rd(a, b), mul_ru(a, b)); }
template <class T> DEVICE T div_ro(T a, T b) { return odd_of(div_rd(a, b), div_ru(a, b)); }
template <class T> DEVICE T fma_ro(T a, T b, T c) { return odd_of(fma_rd(a, b, c), fma_ru(a, b, c)); }
template <class T> DEVICE T sqrt_ro(T a) { return odd_of(sqrt_rd(a), sqrt_ru(a)); }
DEVICE u32 narrow_ro(u64 a) { return odd_of(narrow_rd(a), narrow_ru(a)); }

template <class T> DEVICE T shift_left(T a, T count) { return count < 8 * sizeof(T) ? a << count : 0; }
template <class T> DEVICE T shift_right(T a, T count) { return count < 8 * sizeof(T) ? a >> count : 0; }
DEVICE u32 shift_signed(u32 a, u32 count) { return (int)a >> (count < 31 ? count : 31); }
DEVICE u64 shift_signed(u64 a, u64 count) { return (long long)a >> (count < 63 ? count : 63); }
template <class T> DEVICE T least(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T most(T a, T b) { return a > b ? a : b; }

DEVICE constexpr u128 join(u64 high, u64 low) { return (u128)high << 64 | low; }

// The pattern at `position` among some runs, given as the position at which each starts and what is added there.
template <class T, int RUNS> DEVICE T nth(const T (&runs)[RUNS][2], T position) {
    int low = 0;
    for (int span = RUNS; span > 1; span -= span / 2) {
        if (runs[low + span / 2][0] <= position) low += span / 2;
    }
    return position + runs[low][1];
}
