//! Finds, explains and bounds hard-to-round floating-point cases.
