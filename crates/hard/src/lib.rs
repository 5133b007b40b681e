//! Complete search for the hard-to-round inputs of a function of one or two variables.
//!
//! Let `z = 2 |f(x)| / ulp(f(x))`. The rounding boundaries are the integers: the even ones are numbers of
//! the format and the odd ones midpoints. An input has `k` *hard bits* if the fraction of `z` starts with
//! `k` zeros or `k` ones, and it is *exact* if `z` is an integer.
//!
//! A [`Search`] cuts its domain at each binade, and each binade into numbered chunks. A chunk is halved
//! until interval arithmetic settles a part whole, or a Taylor model turns `z` into a polynomial with a
//! proved error. The points of that polynomial near an integer are then found by the cheapest of five
//! means: a vectorised walk over every input, Lefèvre's test, the Farey walk, exact counting along lines, or SLZ.
//! MPFR grades each case that is listed, except deep in a flood, where the model proves the grade.
//!
//! With two variables a chunk is a rectangle of pairs. One model serves all of its rows, and each row is then
//! searched as a function of one variable.
//!
//! ```
//! use halfway_float::Format;
//! use halfway_hard::{Problem, Search, Settings};
//! use halfway_search::Domain;
//! use halfway_search::run::{Options, Run};
//!
//! let formula = halfway_kernel::parse_formula("exp2(x)", &["x"])?;
//! let problem = Problem::new(formula, "x", Format::F64, 44)?;
//! let (domain, _) = Domain::parse(problem.signature(), &["x=0x1p-1..0x1.004p-1".to_owned()])?;
//! let search = Search::new(problem, &domain, Settings::default())?;
//! let mut run = Run::open(search.header(), Options::default())?;
//! run.stage(&search)?;
//! let outcome = run.finish()?;
//! assert!(outcome.complete);
//! assert_eq!(outcome.examples.inputs()[0], [0x3FE0_010B_0E40_F662]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bending;
mod collector;
mod cost;
mod curves;
mod expansion;
mod filter;
mod flood;
mod generate;
mod gpu;
mod grid;
mod hardness;
mod job;
mod plan;
mod problem;
mod progression;
mod search;
mod symmetry;
mod tally;
mod tiling;

pub use flood::Cause;
pub use generate::{generate, generate_pairs};
pub use halfway_lattice::lefevre::Simd;
pub use hardness::HardCase;
pub use job::{Counts, Engine, Search, Settings, Worker};
pub use plan::{Pick, Progressions};
pub use problem::{Error, MAX_BITS, Method, Problem};
