// Double to half by way of float (boa-dev/boa 5237).
// spec: x
_Float16 half_via_float(double x) {
    volatile float between = x;
    return between;
}
