//! Modular solvers, Lefevre's test, LLL and SLZ.
