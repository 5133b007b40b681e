// The loop of halfway_lattice::lefevre, whose documentation derives it: the same test, with a thread in
// place of a vector lane. Each thread takes one stretch of one strip. Compile it without contraction.

struct Strip {
    double value[5], slope[4], curve;
};

struct Sieve {
    double first, intervals, reach, tolerance, width, weight, quantizer;
};

struct Vector {
    double q, d;
};

struct Hits {
    unsigned long long *words;  // the count, then two words for each hit
    unsigned long long capacity;
};

#define ROUNDER 6755399441055744.0           // 1.5 * 2^52
#define SLACK (1.0 + 1.0 / 1099511627776.0)  // 1 + 2^-40
#define LARGEST_BASIS 3.0
#define MOST_ROUNDS 12
#define MOST_CANDIDATES 32.0
#define CROWDED (-1.0)  // in place of a distance

static __device__ double fraction(double x) { return x - rint(x); }

static __device__ double dot(Vector a, Vector b) { return fma(a.q, b.q, a.d * b.d); }

static __device__ Vector reduced(Vector vector, Vector by) {
    double quotient = rint(dot(vector, by) / dot(by, by));
    return {fma(-quotient, by.q, vector.q), fma(-quotient, by.d, vector.d)};
}

static __device__ void reduce(Vector *basis, int rounds) {
    for (int round = 0; round < rounds; round++) {
        // On a flat curve the basis stays reduced, and the divisions would be most of the work.
        if (2.0 * fabs(dot(basis[0], basis[1])) <= fmin(dot(basis[0], basis[0]), dot(basis[1], basis[1]))) return;
        basis[0] = reduced(basis[0], basis[1]);
        basis[1] = reduced(basis[1], basis[0]);
    }
}

static __device__ double horner(const double *terms, int degree, double j) {
    double sum = terms[degree];
    for (int i = degree - 1; i >= 0; i--) sum = fma(sum, j, terms[i]);
    return sum;
}

// The first word of a hit has the strip in 20 bits, the interval in 20 and the offset in 24.
static __device__ void report(Hits hits, unsigned long long strip, double j, double u, double distance) {
    unsigned long long place = atomicAdd(hits.words, 1ULL);
    if (place >= hits.capacity) return;
    hits.words[1 + 2 * place] = strip << 44 | ((long long)j & 0xFFFFF) << 24 | ((long long)u & 0xFFFFFF);
    hits.words[2 + 2 * place] = __double_as_longlong(distance);
}

static __device__ void examine(const Sieve &sieve, const Vector *basis, double value, double slope, double curve,
                               Hits hits, unsigned long long strip, double j) {
    double scale = 1.0 / sieve.weight;
    double line = fma(curve, sieve.reach * sieve.reach / 2.0, value) * scale;
    double g[2], low[2], count[2];
    for (int i = 0; i < 2; i++) {
        double whole = fma(basis[i].q, line, ROUNDER) - ROUNDER;
        double bound = fma(fabs(basis[i].q), sieve.width * scale * SLACK, fabs(basis[i].d) * (sieve.reach * SLACK));
        g[i] = fma(basis[i].q, line, -whole);
        if (fabs(g[i]) > bound && fabs(g[i]) + bound < 1.0) return;
        low[i] = ceil(-bound - g[i]);
        count[i] = floor(bound - g[i]) - low[i] + 1.0;
    }
    if (count[0] * count[1] == 0.0) return;
    if (count[0] * count[1] > MOST_CANDIDATES) return report(hits, strip, j, 0.0, CROWDED);
    for (double i1 = 0.0; i1 < count[1]; i1++) {
        for (double i0 = 0.0; i0 < count[0]; i0++) {
            double g0 = g[0] + (low[0] + i0), g1 = g[1] + (low[1] + i1);
            double u = rint(fma(basis[0].q, g1, -(basis[1].q * g0)) * scale);
            double distance = fabs(fraction(fma(fma(curve, u, slope), u, value)));
            if (distance <= sieve.tolerance && -sieve.reach <= u && u < sieve.reach) report(hits, strip, j, u, distance);
        }
    }
}

extern "C" __global__ void search(const Strip *strips, unsigned long long count, unsigned long long *words,
                                  unsigned long long capacity, double stretch, double first, double intervals,
                                  double reach, double tolerance, double width, double weight, double quantizer) {
    const Sieve sieve = {first, intervals, reach, tolerance, width, weight, quantizer};
    const Hits hits = {words, capacity};
    const unsigned long long thread = (unsigned long long)blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned long long number = thread % count;
    const Strip strip = strips[number];
    const double start = first + (double)(thread / count) * stretch, end = fmin(start + stretch, first + intervals);

    // No sound basis yet: the first interval makes one.
    Vector basis[2] = {{0.0, LARGEST_BASIS}, {0.0, LARGEST_BASIS}};
    double slope = 0.0;
    for (double j = start; j < end; j++) {
        double value = fraction(horner(strip.value, 4, j));
        if (reach == 0.0) {
            if (fabs(value) <= tolerance) report(hits, number, j, 0.0, fabs(value));
            continue;
        }
        double next = (horner(strip.slope, 3, j) + quantizer) - quantizer;
        double shear = (next - slope) * (1.0 / weight);
        slope = next;
        for (int i = 0; i < 2; i++) basis[i].d = fma(basis[i].q, shear, basis[i].d);
        if (dot(basis[0], basis[0]) + dot(basis[1], basis[1]) <= LARGEST_BASIS) {
            reduce(basis, 2);
        } else {
            basis[0] = {0.0, 1.0};
            basis[1] = {weight, fraction(slope)};
            reduce(basis, MOST_ROUNDS);
        }
        examine(sieve, basis, value, slope, strip.curve, hits, number, j);
    }
}
