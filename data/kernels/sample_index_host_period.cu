// sample_index with a correctly rounded period, as when the host computes it.
int sample_index_host_period(int size, float freq, int k) {
    double period = __ddiv_rn((double)size, (double)freq);
    return (int)(period * (double)k + 0.5);
}
