//! Lane code compiled to AVX-512 at run time.
//!
//! Every value lives in a 512-bit register, because only those take a rounding mode in the
//! instruction. Code with a 64-bit value runs 8 lanes at a time, with 32-bit values in the low half
//! of their register; other code runs 16.

mod assembler;
mod generate;
mod registers;
mod select;

pub(super) use self::generate::function;
