//! Complete search for the hard-to-round inputs of a function.
