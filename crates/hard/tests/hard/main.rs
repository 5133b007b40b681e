//! The search against MPFR on every input, and against published lists.

mod every_input;
mod floods;
mod pairs;
mod published;
mod skipping;
mod steep;
mod support;
