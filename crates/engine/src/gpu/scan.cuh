// The kernel. The generated part defines, before this:
//   Index, WIDTH (the columns of a thread, an even number up to 32), Row and Column (the hoisted values),
//   row_at and column_at, screen, sort and settle (on two columns), examine (on one lane, from scratch), and
//   SORTS (whether sort does anything).

// The positions in `totals`.
enum { DISAGREEMENTS, NONFINITE, LISTED, BEST_LOW, ABOVE, BELOW, FIRST_COUNTER };

// What is listed, besides the unsettled lanes.
enum { LIST_NOTHING, LIST_WORSE, LIST_ALL };

struct Request {
    Index first_row, first_column;
    u64 columns, listing, floor, capacity;
    u64 *totals, *list;
};

// A thread's lanes of one row, sorted by a quotient's remainder: see quotient.rs. A neighbour whose remainder is less than
// `reach` times h needs only to be counted.
struct Sorted {
    u64 reach;
    u32 narrow_reach, neighbours, above;
    bool is_any_left;

    DEVICE u32 limit(u32 h) const { return mul_rz(h, narrow_reach); }
    DEVICE u64 limit(u64 h) const { return mul_rz(h, reach); }
    template <class T> DEVICE void add(u32 mark, bool suspect, bool open, bool is_wrong, bool is_above, T size, T h) {
        const bool counts = !open & is_wrong & less(size, limit(h));
        if (counts) neighbours |= mark;
        if (is_above) above |= mark;
        is_any_left |= suspect & !counts;
    }
};

// An entry is a lane's position in the rectangle, and a bound on its error; all ones if it is unsettled.
DEVICE void list_lane(const Request &request, u64 row, u64 column, u64 tag) {
    u64 at = atomicAdd(&request.totals[LISTED], 1ull);
    if (at < request.capacity) {
        request.list[2 * at] = row * request.columns + column;
        request.list[2 * at + 1] = tag;
    }
}

// Errors are not negative, so their bit patterns are ordered as they are.
OUTLINED void follow_up(const Request &request, u64 row, u64 column, u32 open, u32 differ, u32 nonfinite, u32 *counters) {
    for (u32 marks = open | differ; marks; marks &= marks - 1) {
        u32 mark = marks & -marks;
        u64 lane = column + count_ones(mark - 1), low, high;
        if (open & mark) {
            list_lane(request, row, lane, ~0ull);
            continue;
        }
        examine(request.first_row + row, request.first_column + lane, low, high, counters);
        bool worse = !(nonfinite & mark) && high >= request.floor;
        if (worse) {
            u64 best = *(volatile u64 *)&request.totals[BEST_LOW];
            if (low > best) atomicMax(&request.totals[BEST_LOW], low);
            worse = high >= best;
        }
        if (worse || request.listing == LIST_ALL) list_lane(request, row, lane, worse ? high : 0);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) halfway_scan(
    u64 first_row_high, u64 first_row_low, u64 rows, u64 first_column_high, u64 first_column_low, u64 columns,
    u64 rows_per_block, u64 listing, u64 floor, u64 reach, u64 capacity, u64 *totals, u64 *list
) {
    __shared__ Row staged[STAGED_ROWS];
    // The block's share of `totals`. Each thread adding its own there would take longer than a short launch's work.
    __shared__ u32 sums[FIRST_COUNTER + COUNTERS];
    __shared__ Request request;
    const Index first_row = join(first_row_high, first_row_low);
    const Index first_column = join(first_column_high, first_column_low);
    if (threadIdx.x == 0) request = {first_row, first_column, columns, listing, floor, capacity, totals, list};
    for (u32 at = threadIdx.x; at < FIRST_COUNTER + COUNTERS; at += THREADS) sums[at] = 0;

    // A thread's columns beyond the rectangle repeat its last one, and are masked out.
    const u32 tiles = (columns - 1) / (THREADS * WIDTH) + 1;
    const u64 column = ((u64)(blockIdx.x % tiles) * THREADS + threadIdx.x) * WIDTH;
    const u32 valid = column < columns ? ~0u >> (32 - least<u64>(columns - column, WIDTH)) : 0;
    Column own[WIDTH];
#pragma unroll
    for (int at = 0; at < WIDTH; at++) own[at] = column_at(first_column + least(column + at, columns - 1));

    const u64 begin = blockIdx.x / tiles * rows_per_block, end = least(begin + rows_per_block, rows);
    u32 disagreements = 0, nonfinites = 0, neighbours = 0, aboves = 0;
    const u32 narrow_reach = narrow_rz(reach);
    for (u64 base = begin; base < end; base += STAGED_ROWS) {
        const u32 count = least<u64>(end - base, STAGED_ROWS);
        __syncthreads();
        for (u32 at = threadIdx.x; at < count; at += THREADS) staged[at] = row_at(first_row + base + at);
        __syncthreads();
        if (!valid) continue;
#pragma unroll 1
        for (u32 step = 0; step < count; step++) {
            const Row row = staged[step];
            bool suspect = false;
#pragma unroll
            for (int at = 0; at < WIDTH; at += 2) suspect |= screen(row, own[at], own[at + 1]);
            if (__builtin_expect(!suspect, 1)) continue;
            Sorted sorted = {reach, narrow_reach, 0, 0, false};
            if (SORTS && reach) {
#pragma unroll
                for (int at = 0; at < WIDTH; at += 2) sort(row, own[at], own[at + 1], 1u << at, sorted);
                neighbours += count_ones(sorted.neighbours & valid);
                aboves += count_ones(sorted.neighbours & sorted.above & valid);
                if (!sorted.is_any_left) continue;
            }
            u32 differ = 0, nonfinite = 0, open = 0;
#pragma unroll
            for (int at = 0; at < WIDTH; at += 2) {
                if (WIDTH > 2 && __builtin_expect(!screen(row, own[at], own[at + 1]), 1)) continue;
                settle(row, own[at], own[at + 1], 1u << at, differ, nonfinite, open);
            }
            open &= valid;
            differ &= valid & ~open & ~sorted.neighbours;
            disagreements += count_ones(differ);
            nonfinites += count_ones(nonfinite & differ);
            if (listing == LIST_NOTHING) differ = 0;
            if (open | differ) follow_up(request, base + step, column, open, differ, nonfinite, sums + FIRST_COUNTER);
        }
    }
    if (disagreements) atomicAdd(&sums[DISAGREEMENTS], disagreements);
    if (aboves) atomicAdd(&sums[ABOVE], aboves);
    if (neighbours > aboves) atomicAdd(&sums[BELOW], neighbours - aboves);
    if (nonfinites) atomicAdd(&sums[NONFINITE], nonfinites);
    __syncthreads();
    for (u32 at = threadIdx.x; at < FIRST_COUNTER + COUNTERS; at += THREADS) {
        if (sums[at]) atomicAdd(&totals[at], (u64)sums[at]);
    }
}
