//! Models of IEEE 754 and of CPUs.
