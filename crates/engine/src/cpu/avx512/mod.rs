//! Lane code compiled to AVX-512 at run time.
//!
//! Every value lives in a 512-bit register, because only those take a rounding mode in the
//! instruction. Code runs 16 lanes at a time, so a 64-bit value takes two registers.

mod assembler;
mod body;
mod fusion;
mod generate;
mod registers;
mod select;

pub(super) use self::generate::function;
