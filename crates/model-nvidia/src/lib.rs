//! Models of NVIDIA GPUs and their compiler.
