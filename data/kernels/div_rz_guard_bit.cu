// A divider for --round rz that rounds its guard bit to nearest: one fit for openhwgroup/cvfpu 112.
// spec: a / b
double div_rz_guard_bit(double a, double b) {
    double q = __ddiv_rz(a, b);
    if (!(fabs(a) > 0x1p-900 && fabs(q) > 0x1p-900 && fabs(q) < 0x1p900)) return q;
    double next = __longlong_as_double(__double_as_longlong(q) + 1);
    return fabs(fma(-q, b, a)) >= 0.75 * fabs((next - q) * b) ? next : q;
}
