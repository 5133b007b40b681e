//! Domains, chunks and checkpoints; the sweep and its reductions.
