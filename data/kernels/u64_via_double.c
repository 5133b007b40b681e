// A 64-bit integer to float by way of double (golang/go 48807).
#include <stdint.h>

// spec: n
float u64_via_double(uint64_t n) {
    volatile double between = n;
    return between;
}
