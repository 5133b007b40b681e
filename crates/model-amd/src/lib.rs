//! Models of ATI and AMD GPUs and their compiler.
