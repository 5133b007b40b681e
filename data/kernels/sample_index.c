// The array index that came out wrong on a Radeon: k periods of size / freq, rounded.
int sample_index(int size, float freq, int k) {
    double period = (double)size / (double)freq;
    return (int)(period * (double)k + 0.5);
}
