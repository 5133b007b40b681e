//! C, CUDA and FPCore source, and specs, to a device-neutral graph.
