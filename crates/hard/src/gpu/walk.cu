// The loop of halfway_lattice::farey, whose documentation derives it: the same test, with a thread in place of a
// vector lane. Each thread makes one curve from the table of curves.rs, and walks it. Compile it without
// contraction.

typedef unsigned long long word;

struct Fraction {
    word low, middle, high;
};

// What the host writes. After it come two words for each hit.
struct Job {
    Fraction value[9], slope[8];
    double bend[3][7];
    word curves, capacity, hits;
};

#define LINES 6
#define UNIT (1.0 / 18446744073709551616.0)     // 2^-64
#define SLOPE_MARGIN (1.0 / 281474976710656.0)  // 2^-48
#define NARROW_SLACK (1.0f + 1.0f / 65536.0f)
#define PLACE_ERROR (1.0f / 1048576.0f)
#define ROUNDER 6755399441055744.0  // 1.5 * 2^52
#define NARROW_ROUNDER 12582912.0f  // 1.5 * 2^23
#define FRESH (-1e300)              // as the next line: the fraction has not been started

#ifdef __CUDA_ARCH__
// Each is good to two ulps, which Walk::blur allows for. No operand that matters is subnormal.
static __device__ float quick_root(float x) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
static __device__ float quick_inverse(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
#else
static float quick_root(float x) { return sqrtf(x); }
static float quick_inverse(float x) { return 1.0f / x; }
#endif

// Exact below 2^51.
static __device__ double fraction(double x) { return x - ((x + ROUNDER) - ROUNDER); }

// Exact below 2^22. From there on it is at most 2^-22 |x|, which is less than the error that such an x is given.
static __device__ float gap(float x) { return fabsf(x - ((x + NARROW_ROUNDER) - NARROW_ROUNDER)); }

static __device__ Fraction horner(const Fraction *terms, int count, word s) {
    Fraction sum = terms[count - 1];
    for (int i = count - 2; i >= 0; i--) {
        const word low = sum.low * s + terms[i].low;
        const word carry = __umul64hi(sum.low, s) + (low < terms[i].low);
        const word product = sum.middle * s + carry, middle = product + terms[i].middle;
        const word further = __umul64hi(sum.middle, s) + (product < carry) + (middle < product);
        sum = {low, middle, sum.high * s + terms[i].high + further};
    }
    return sum;
}

struct Curve {
    double value, slope, slope_rest, c2, c3, c4;
};

static __device__ Curve make_curve(const Job *job, word s) {
    const Fraction value = horner(job->value, 9, s), slope = horner(job->slope, 8, s);
    double bend[3] = {};
    for (int d = 0; d < 3; d++)
        for (int m = 6; m >= 0; m--) bend[d] = bend[d] * (double)s + job->bend[d][m];
    const long long rest = (slope.high << 52 | slope.middle >> 12) >> 1;
    return {(double)(long long)value.high * UNIT, (double)((long long)slope.high >> 12) * (4096.0 * UNIT),
            (double)rest * (8192.0 * UNIT * UNIT), bend[0], bend[1], bend[2]};
}

static __device__ double height(const Curve &curve, double tangent, double t) {
    return fma(fma(fma(fma(curve.c4, t, curve.c3), t, curve.c2), t, -tangent), t, curve.value);
}

// p / q
struct Ratio {
    double p, q;
};

static __device__ Ratio closer(Ratio moved, Ratio other, double slope, double order) {
    const double quotient = fabs(fma(-moved.q, slope, moved.p)) / fabs(fma(-other.q, slope, other.p));
    const double times = floor(fmin(quotient, (order - moved.q) / other.q));
    return {fma(times, other.p, moved.p), fma(times, other.q, moved.q)};
}

static __device__ Ratio neighbour(Ratio own, Ratio other, double inverse, double order) {
    const double times = floor((other.q + (order + 0.5)) * inverse);
    return {fma(times, own.p, -other.p), fma(times, own.q, -other.q)};
}

// The first word of a hit has the curve in its upper half and the offset in the lower.
static __device__ void report(Job *job, word curve, double offset, double distance) {
    const word place = atomicAdd(&job->hits, 1ULL);
    if (place >= job->capacity) return;
    word *hit = (word *)(job + 1) + 2 * place;
    hit[0] = curve << 32 | (unsigned)(int)offset;
    hit[1] = __double_as_longlong(distance);
}

// The constants are those of Walk. As arguments they take no registers.
extern "C" __global__ void walk(Job *job, double reach, double order, double tolerance, double depth, double least_slack,
                                double slack_growth, double flatness, double drift, double warp, double blur,
                                double fine_blur) {
    const word number = (word)blockIdx.x * blockDim.x + threadIdx.x;
    if (number >= job->curves) return;
    const Curve curve = make_curve(job, number);
    const float narrow_drift = (float)drift * NARROW_SLACK, narrow_warp = (float)warp * NARROW_SLACK;
    const float narrow_blur = (float)blur * NARROW_SLACK;
    const float square_slack = (float)(least_slack * flatness) * NARROW_SLACK;
    const float square_growth = (float)(slack_growth * flatness) * NARROW_SLACK;

    const double half_inverse = 0.5 / curve.c2, skew = -curve.c3 * half_inverse;
    const double cubic = 3.0 * curve.c3 * half_inverse, quartic = 4.0 * curve.c4 * half_inverse;
    const float bend[3] = {(float)curve.c2, (float)(2.0 * cubic), (float)(3.0 * quartic)}, narrow_skew = (float)skew;
    const double square = reach * reach, own_depth = 2.0 * depth * half_inverse;
    const double mean = fma(fma(curve.c4, square, curve.c2), square, curve.value), tilt = curve.c3 * square * reach;
    const double middle = fma(3.0 * curve.c3, square, curve.slope);
    const double spread = fma(fma(4.0 * curve.c4, square, 2.0 * curve.c2), reach, SLOPE_MARGIN);
    const double first_slope = (middle - spread + 3.0) - 3.0, last_slope = middle + spread;

    Ratio present = {floor(first_slope), 1.0}, above = {present.p + 1.0, 1.0};
    while (present.q + above.q <= order) {
        above = closer(above, present, first_slope, order);
        present = closer(present, above, first_slope, order);
    }
    double inverse = 1.0 / present.q, next_line = FRESH;
    Ratio before = neighbour(present, above, inverse, order);

    while (fma(before.q, last_slope, -before.p) > 0.0) {
        const double q = present.q, tangent = fma(fma(-q, curve.slope, present.p), inverse, -curve.slope_rest);
        const double first = tangent * half_inverse;
        double vertex = first;
        for (int round = 0; round < 3; round++) vertex = fma(-(vertex * vertex), fma(quartic, vertex, cubic), first);
        const double bottom = height(curve, tangent, vertex), rise = fabs(fma(-tangent, reach, tilt));
        const double low = fabs(vertex) > reach + drift ? mean - rise : bottom;
        const double high = fmin(mean + rise, fma(inverse * inverse, own_depth, bottom));
        const double slack = fma(vertex * vertex, slack_growth, least_slack);
        const double line = next_line == FRESH ? ceil(q * (low - slack)) : next_line;
        const double level = fma(-q, bottom, line);

        const float place = (float)fraction(fma(line, before.q, vertex) * inverse);
        const float shift = (float)fraction(before.q * inverse), unit = (float)q, t = (float)vertex;
        const float per_line = quick_inverse(unit * unit * unit * fmaf(fmaf(bend[2], t, bend[1]) * t, bend[0], bend[0]));
        const float first_square = (float)level * per_line, unit_skew = narrow_skew * unit;
        float cuts[LINES], gaps[LINES], nearest = 1.0f;
#pragma unroll
        for (int i = 0; i < LINES; i++) {
            const float own = i ? fmaf((float)i, per_line, first_square) : fmaxf(first_square, 0.0f);
            cuts[i] = quick_root(own);
            gaps[i] = fabsf(gap(fmaf(unit_skew, own, i ? fmaf((float)i, shift, place) : place)) - gap(cuts[i]));
            nearest = fminf(nearest, gaps[i]);
        }
        const float error = fmaf(fmaf(narrow_warp * unit, cuts[LINES - 1], narrow_blur), cuts[LINES - 1], PLACE_ERROR);
        const float square_error = fmaf(t * t, square_growth, square_slack);
        if (fmaf(nearest - error, unit, -narrow_drift) * (cuts[0] * unit) <= square_error) {
            int doubts = 0;
#pragma unroll
            for (int i = 0; i < LINES; i++)
                doubts |= (fmaf(gaps[i] - error, unit, -narrow_drift) * (cuts[i] * unit) <= square_error) << i;
            // The same test in binary64, on the lines that are in doubt. The first cut has the greatest error.
            const float root_error = square_error * quick_inverse(fmaxf(cuts[0] * unit, quick_root(square_error)));
            const double least_error = drift + (double)root_error;
            const double fine_per_line = inverse / fma(fma(6.0 * curve.c4, vertex, 3.0 * curve.c3), vertex, curve.c2);
            for (; doubts; doubts &= doubts - 1) {
                const double step = __ffs(doubts) - 1, own = fmax(level + step, 0.0) * fine_per_line, cut = sqrt(own);
                const double fine_error = fma(warp, own, fma(fine_blur, cut, least_error));
                const double middle = fma(skew, own, vertex), residue = (line + step) * before.q;
#pragma unroll
                for (int side = 0; side < 2; side++) {
                    const double root = side ? middle + cut : middle - cut;
                    const double start = fmax(root - fine_error, -reach - 0.5), last = fmin(root + fine_error, reach - 1.0);
                    double point = fma(ceil((start + residue) * inverse), q, -residue);
#pragma unroll 1
                    for (; point <= last; point += q) {
                        const double distance = fabs(fma(line + step, inverse, -height(curve, tangent, point)));
                        if (distance <= tolerance && point >= -reach) report(job, number, point, distance);
                    }
                }
            }
        }

        next_line = line + LINES;
        if (next_line > q * (high + slack)) {
            const Ratio after = neighbour(present, before, inverse, order);
            before = present;
            present = after;
            inverse = 1.0 / present.q;
            next_line = FRESH;
        }
    }
}
