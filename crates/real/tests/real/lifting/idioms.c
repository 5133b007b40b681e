/* Ways in which real code is built. Each function takes two doubles and returns one. */
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

static uint64_t bits(double x) { uint64_t u; memcpy(&u, &x, 8); return u; }
static double from_bits(uint64_t u) { double x; memcpy(&x, &u, 8); return x; }

double jump_table(double x, double y) {
    switch (bits(x) >> 49 & 7) {
    case 0: y += 1;
    case 1: y *= 3; break;
    case 2: y = x / y; break;
    case 3: return x;
    case 4: y -= x; break;
    case 6: y = x * x; break;
    }
    return y + x;
}

#define FOUR(n) n, n + 1, n + 2.5, n + 3
#define SIXTEEN(n) FOUR(n), FOUR(n + 4), FOUR(n + 8), FOUR(n + 12)
static const double keys[] = {SIXTEEN(-32), SIXTEEN(-16), SIXTEEN(0), SIXTEEN(16), 40};

double bisection(double x, double y) {
    int low = 0, high = sizeof keys / sizeof *keys - 1;
    while (low <= high) {
        int middle = (low + high) / 2;
        if (keys[middle] == x) return middle;
        if (keys[middle] < x) low = middle + 1; else high = middle - 1;
    }
    return y + low;
}

double bisection_by_pointer(double x, double y) {
    const double *first = keys;
    for (int count = 64; count > 1; count /= 2) first = first[count / 2] <= x ? first + count / 2 : first;
    return *first * y;
}

double index_from_a_float(double x, double y) {
    return fabs(x) < 4 ? keys[32 + (int)(x * 8)] : y;
}

double normalising_loop(double x, double y) {
    uint64_t fraction = bits(x) << 12;
    if (!fraction) return y;
    while (!(fraction >> 63)) fraction <<= 1, y += 1;
    return y;
}

double wide_integers(double x, double y) {
    unsigned __int128 product = (unsigned __int128)bits(x) * bits(y) + bits(x);
    __int128 other = (__int128)(int64_t)bits(x) * (int64_t)bits(y);
    product = (product >> (bits(y) & 127)) + (product << (bits(x) & 127)) - (other < (__int128)product ? other : 1);
    return from_bits(product >> 64) + (double)(uint64_t)product;
}

double wide_division(double x, double y) {
    return (uint64_t)(((unsigned __int128)bits(x) << 60) / (bits(y) | 1ull << 63));
}

double long_double(double x, double y) {
    long double sum = (long double)x * y + 0.1L;
    return sum > 1 ? sum - (double)sum : fabsl(sum) / 3;
}

double rounding_mode(double x, double y) {
    const int mode = fegetround();
    fesetround(FE_UPWARD);
    volatile double up = x;
    up = up / y;
    fesetround(mode);
    return up - x / y;
}

double saved_environment(double x, double y) {
    fenv_t environment;
    const int error = errno;
    feholdexcept(&environment);
    volatile double product = x * y;
    if (fetestexcept(FE_OVERFLOW)) errno = ERANGE; else errno = error;
    fesetenv(&environment);
    return product;
}

double copied_memory(double x, double y) {
    double values[5] = {x, y, 3, 4, 5};
    volatile size_t length = 19;
    memmove(values + 1, values, length);
    memset(values, bits(y), length - 16);
    return values[0] + values[1] * values[2] - values[3];
}

double array_on_the_stack(double x, double y) {
    double sums[8] = {0};
    for (int at = 0; at < 4; at++) sums[bits(x) >> (3 * at + 40) & 7] += y;
    return sums[bits(y) >> 49 & 7] - sums[0];
}

__attribute__((noinline)) static double twice(double x) { return x + x; }
__attribute__((noinline)) static double square(double x) { return x * x; }

double function_pointer(double x, double y) {
    double (*volatile chosen)(double) = x < y ? twice : square;
    return chosen(x);
}

double recursion(double x, double y) {
    return x < 0 ? -recursion(-x, y) / 3 : x * y;
}

double filled_on_first_use(double x, double y) {
    static double table[16];
    static int is_filled;
    if (!is_filled) for (is_filled = 0; is_filled < 16; is_filled++) table[is_filled] = 1.0 / (is_filled + 1);
    return table[bits(x) >> 48 & 15] * y;
}

double library_calls(double x, double y) {
    return exp(x) + floor(y) + copysign(fmax(x, y), y);
}

/* These cannot be followed on some inputs, or on any. */

double counter(double x, double y) {
    static int calls;
    return x < 0 ? calls++ : y;
}

double flags(double x, double y) {
    return x < 0 ? fetestexcept(FE_INEXACT) : y;
}

// A loop that never ends, and whose jump goes to one of two places.
double endless_by_jumps(double x, double y) {
    void *volatile next = &&first;
    if (x > 0) return y;
first:
    y += 1;
second:
    next = x < y ? &&second : next;
    goto *next;
}

double endless(double x, double y) {
    while (x < 0) x += 0x1p-20, y += 1;
    return y;
}

double unknown_instruction(double x, double y) {
    if (x < 0) __asm__ volatile("rdtsc" ::: "eax", "edx");
    return y;
}

double wild_jump(double x, double y) {
    return x < 0 ? ((double (*)(void))bits(y))() : y;
}

double wild_load(double x, double y) {
    return x < 0 ? *(double *)bits(y) : y;
}

double system_call(double x, double y) {
    long number = 39; /* getpid */
    __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11");
    return x + y;
}

double third_argument(double x, double y, double z) {
    return x + y + z;
}
