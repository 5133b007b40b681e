// The process in which compiled code is loaded and called: `worker LIBRARY SYMBOL`.
//
// It starts with a socket as its standard input and the shared memory as its standard output. A byte on
// the socket asks it to run the rows in that memory, or to show its own, and a byte back says that it has.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// The constants and the structures are those of exchange.rs and process.rs, which describe them.
enum { SOCKET = 3, DONE = '+', CANNOT_LOAD = '-' };
enum { DESCRIBE = 'd', COPY_PAGE = 'p', PAGE = 4096 };
enum { RESULT = 8, COLUMNS = 264, COLUMN_BYTES = 16 * 65536 + 64 };
enum { INTEGER, VECTOR, STACK };

typedef struct {
    uint8_t lane_bytes, place, index, sign_shift;
} Slot;

typedef struct {
    uint32_t is_loop, arity;
    Slot slots[RESULT + 1];
} Layout;

typedef struct {
    uint64_t rows;
    volatile uint64_t answered;
    uint16_t rounding, gives_exceptions;
    Layout layout;
    unsigned char columns[COLUMNS][COLUMN_BYTES];
} Exchange;

typedef void Loop(unsigned char *const *columns, uint64_t rows, volatile uint64_t *answered);

// Scalars go to the integer registers and the vector registers in order, and the rest to the stack. So one
// call that fills all of them serves every signature; the callee ignores what it does not take.
typedef uint64_t Vector __attribute__((vector_size(16)));

typedef struct {
    uint64_t integers[8];
    Vector vectors[8];
    // Room for eight `long double`s.
    struct {
        _Alignas(16) uint64_t words[16];
    } stack;
} Frame;

#define EIGHT(a) a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]
#ifdef __x86_64__
// The `...` also tells a function without a prototype how many vector registers are in use.
#define CALL(Result, function, frame)                                                                     \
    ((Result(*)(uint64_t, ...))function)(frame.integers[0], frame.integers[1], frame.integers[2],         \
                                         frame.integers[3], frame.integers[4], frame.integers[5],         \
                                         EIGHT(frame.vectors), frame.stack)
#else
// Eight scalars never reach the stack on AArch64.
#define EIGHT_OF(T) T, T, T, T, T, T, T, T
#define CALL(Result, function, frame) \
    ((Result(*)(EIGHT_OF(uint64_t), EIGHT_OF(Vector)))function)(EIGHT(frame.integers), EIGHT(frame.vectors))
#endif

static inline Vector load(const unsigned char *column, Slot slot, uint64_t row) {
    if (slot.lane_bytes == 4) return (Vector){((const uint32_t *)column)[row], 0};
    if (slot.lane_bytes == 8) return (Vector){((const uint64_t *)column)[row], 0};
    return ((const Vector *)column)[row];
}

static inline void store(unsigned char *column, Slot slot, uint64_t row, Vector bits) {
    if (slot.lane_bytes == 4) ((uint32_t *)column)[row] = (uint32_t)bits[0];
    else if (slot.lane_bytes == 8) ((uint64_t *)column)[row] = bits[0];
    else ((Vector *)column)[row] = bits;
}

// TestFloat's five bits, and above them the position of `errno` in real.rs's `Errno`.
static uint32_t raised(void) {
    static const int flags[] = {FE_INEXACT, FE_UNDERFLOW, FE_OVERFLOW, FE_DIVBYZERO, FE_INVALID};
    uint32_t code = (errno == 0 ? 0 : errno == EDOM ? 1 : errno == ERANGE ? 2 : 3) << 5;
    const int set = fetestexcept(FE_ALL_EXCEPT);
    for (int at = 0; at < 5; at++) code |= (uint32_t)((set & flags[at]) != 0) << at;
    return code;
}

// The loop for a function of up to three floats of one size, which most are. With `bytes` and `arity` constant, the
// arguments go straight from their columns to the registers.
static inline __attribute__((always_inline)) void call_on_floats(void *function, uint8_t bytes, int arity, Exchange *exchange) {
    const Slot slot = {.lane_bytes = bytes};
    const Vector zero = {0, 0};
    for (uint64_t row = 0, rows = exchange->rows; row < rows; row++) {
#ifdef __x86_64__
        Vector (*const call)(Vector, ...) = function;
#else
        Vector (*const call)(Vector, Vector, Vector) = function;
#endif
        const Vector bits = call(load(exchange->columns[0], slot, row),
                                 arity > 1 ? load(exchange->columns[1], slot, row) : zero,
                                 arity > 2 ? load(exchange->columns[2], slot, row) : zero);
        store(exchange->columns[RESULT], slot, row, bits);
        exchange->answered = row + 1;
    }
}

#ifdef __x86_64__
// In AVX's encoding a load clears the rest of its register, so a function of wider vectors finds zeros in its other lanes.
__attribute__((target("avx")))
#endif
static void call_on_floats_by_shape(void *function, uint8_t bytes, int arity, Exchange *exchange) {
    if (bytes == 4 && arity == 1) call_on_floats(function, 4, 1, exchange);
    else if (bytes == 4) call_on_floats(function, 4, arity, exchange);
    else call_on_floats(function, 8, arity, exchange);
}

// Runs the rows if `call_on_floats` can, and says whether it has.
static int try_on_floats(void *function, const Layout *layout, Exchange *exchange) {
    const Slot result = layout->slots[RESULT];
    if (exchange->gives_exceptions || layout->arity > 3 || result.place != VECTOR || result.lane_bytes > 8) return 0;
    for (uint32_t at = 0; at < layout->arity; at++) {
        const Slot slot = layout->slots[at];
        if (slot.place != VECTOR || slot.index != at || slot.lane_bytes != result.lane_bytes) return 0;
    }
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx")) return 0;
#endif
    call_on_floats_by_shape(function, result.lane_bytes, layout->arity, exchange);
    return 1;
}

static void call_on_each_row(void *function, const Layout *layout, Exchange *exchange) {
    const Slot result = layout->slots[RESULT];
    const int gives_exceptions = exchange->gives_exceptions;
    Frame frame = {0};
#ifdef __x86_64__
    const int has_avx = __builtin_cpu_supports("avx");
#endif
    for (uint64_t row = 0, rows = exchange->rows; row < rows; row++) {
        for (uint32_t at = 0; at < layout->arity; at++) {
            const Slot slot = layout->slots[at];
            const Vector bits = load(exchange->columns[at], slot, row);
            if (slot.place == VECTOR) {
                frame.vectors[slot.index] = bits;
                continue;
            }
            // Compilers expect a narrow integer to arrive extended.
            const uint64_t word = (uint64_t)((int64_t)(bits[0] << slot.sign_shift) >> slot.sign_shift);
            if (slot.place == INTEGER) {
                frame.integers[slot.index] = word;
            } else {
                frame.stack.words[slot.index] = word;
                if (slot.lane_bytes == 16) frame.stack.words[slot.index + 1] = bits[1];
            }
        }
        if (gives_exceptions) {
            feclearexcept(FE_ALL_EXCEPT);
            errno = 0;
        }
        Vector bits = {0, 0};
#ifdef __x86_64__
        // A function of wider vectors then finds zeros in all its other lanes.
        if (has_avx) __asm__ volatile("vzeroupper");
#endif
        if (result.place == VECTOR) {
            bits = CALL(Vector, function, frame);
        } else if (result.place == INTEGER) {
            bits[0] = CALL(uint64_t, function, frame);
        } else {
            union {
                long double number;
                Vector bits;
            } returned = {.bits = {0, 0}};
            returned.number = CALL(long double, function, frame);
            bits = returned.bits;
        }
        if (gives_exceptions) ((uint32_t *)exchange->columns[RESULT])[row] = raised();
        else store(exchange->columns[RESULT], result, row, bits);
        exchange->answered = row + 1;
    }
}

// Ends this process and all that it has started once the parent has gone, even if the function hangs.
// PR_SET_PDEATHSIG would not do: it fires when the thread that started us ends.
static void *follow_parent(void *unused) {
    struct pollfd socket = {.fd = SOCKET, .events = POLLHUP};
    while (poll(&socket, 1, -1) < 0 && errno == EINTR) {}
    kill(-getpid(), SIGKILL);
    return unused;
}

// Drops what came from the parent: its files, and the signals that it ignores or blocks.
static void detach(void) {
    dup2(STDIN_FILENO, SOCKET);
    fcntl(SOCKET, F_SETFD, FD_CLOEXEC);
    const int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    int is_closed = 0;
#ifdef SYS_close_range
    is_closed = syscall(SYS_close_range, SOCKET + 1, ~0u, 0) == 0;
#endif
    for (int file = SOCKET + 1; !is_closed && file < 1024; file++) close(file);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);

    sigset_t signals;
    pthread_t follower;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    pthread_create(&follower, NULL, follow_parent, NULL);
    sigemptyset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
}

// What a reader of the function's machine code needs: in the first column, its address, the two control
// registers, the length of the map of our memory, and three addresses in the C library; in the second, that map.
static void describe(void *function, Exchange *exchange) {
    uint32_t mxcsr = 0;
    uint16_t x87_control = 0;
#ifdef __x86_64__
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(mxcsr), "=m"(x87_control));
#endif
    const int maps = open("/proc/self/maps", O_RDONLY);
    uint64_t length = 0;
    for (ssize_t count; (count = read(maps, exchange->columns[1] + length, COLUMN_BYTES - length)) > 0;) length += count;
    close(maps);
    const uint64_t words[] = {(uintptr_t)function, mxcsr, x87_control, length,
                              (uintptr_t)dlsym(RTLD_DEFAULT, "memcpy"), (uintptr_t)dlsym(RTLD_DEFAULT, "memmove"),
                              (uintptr_t)dlsym(RTLD_DEFAULT, "memset")};
    memcpy(exchange->columns[0], words, sizeof words);
}

// Replies to the last request, and waits for the next. Returns it, or 0 if none came.
static int await_request(void) {
    char byte = DONE;
    ssize_t count;
    while (write(SOCKET, &byte, 1) < 0 && errno == EINTR) {}
    while ((count = read(SOCKET, &byte, 1)) < 0 && errno == EINTR) {}
    return count == 1 ? byte : 0;
}

int main(int count, char **words) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
    Exchange *exchange = mmap(NULL, sizeof *exchange, PROT_READ | PROT_WRITE, MAP_SHARED, STDOUT_FILENO, 0);
    if (count != 3 || exchange == MAP_FAILED) return 1;
    const Layout layout = exchange->layout;
    unsigned char *columns[COLUMNS];
    for (int at = 0; at < COLUMNS; at++) columns[at] = exchange->columns[at];
    detach();

    void *library = dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
    void *function = library ? dlsym(library, words[2]) : NULL;
    if (!function) {
        const char *cause = dlerror();
        dprintf(SOCKET, "%c%s", CANNOT_LOAD, cause ? cause : "the symbol is null");
        _exit(0);
    }
    // Loading may have changed the environment: -ffast-math turns on flushing.
    fenv_t environment;
    fegetenv(&environment);
    for (int request; (request = await_request());) {
        fesetenv(&environment);
        if (exchange->rounding) fesetround(modes[exchange->rounding]);
        if (request == DESCRIBE) describe(function, exchange);
        else if (request == COPY_PAGE) memcpy(columns[0], (const void *)(uintptr_t)exchange->rows, PAGE);
        else if (layout.is_loop) ((Loop *)function)(columns, exchange->rows, &exchange->answered);
        else if (!try_on_floats(function, &layout, exchange)) call_on_each_row(function, &layout, exchange);
        fflush(stdout);
    }
    _exit(0);
}
