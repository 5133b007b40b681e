//! The search against MPFR on every input, and against published lists.

mod every_input;
mod floods;
mod published;
mod support;
