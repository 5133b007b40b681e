//! Every command of `halfway`, as a function from a request to a typed result.
//!
//! Nothing here prints, exits, or reads the process's arguments or signals. What a command has to say while
//! it works goes to an [`Observer`], which can also stop it; [`Silent`] ignores all. A result serialises to
//! the JSON that the command line prints for `--json`.
//!
//! ```
//! # use halfway_commands as commands;
//! use commands::{Answer, Silent, sweep};
//!
//! let mut request = sweep::Request::new("reference");
//! request.subject.on = "sm_90".parse()?;
//! request.ranges = vec!["a=0xF8A6".into(), "b=0x3B09".into()];
//! let outcome = commands::sweep(&request, &Silent)?;
//!
//! assert_eq!(outcome.findings.answer, Answer::Found);
//! assert_eq!(outcome.findings.inputs, 65_536);
//! # Ok::<(), commands::Error>(())
//! ```
//!
//! Each command has a module of its name, with its `Request` and its `Outcome`. A request is made with
//! `new`, which takes what is required; its other fields start as the command line's defaults.

#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

pub mod catalogue;
pub mod check;
pub mod corpus;
mod device;
// For the Python module. It is no part of the API.
#[doc(hidden)]
pub mod embed;
mod error;
pub mod eval;
pub mod explain;
pub mod export;
mod files;
mod findings;
mod flags;
pub mod hard;
pub mod hunt;
pub mod identify;
mod observer;
pub mod prove;
mod report;
mod request;
mod runner;
mod search;
mod setup;
mod stored;
pub mod suite;
pub mod sweep;
mod tolerance;
mod values;
mod vector_file;
pub mod vectors;
// Shared with the binary, whose text must read like our messages. It is no part of the API.
#[doc(hidden)]
pub mod words;

pub use halfway_corpus::Shard;
pub use halfway_float::{Overflow, Rounding};
pub use halfway_oracle::Tolerance;
pub use halfway_program::{Assumption, Evidence, Topic};
pub use halfway_vectors::{InputFormat, Notation};

pub use self::catalogue::{devices, kernels};
pub use self::check::check;
pub use self::device::{Against, Device};
pub use self::error::{Error, ErrorKind, Result, WayOut};
pub use self::eval::eval;
pub use self::explain::explain;
pub use self::export::export;
pub use self::files::Destination;
pub use self::findings::{Answer, Breakdown, Findings, Specimens};
pub use self::flags::{Exceptions, WrongExceptions};
pub use self::hard::hard;
pub use self::hunt::hunt;
pub use self::identify::identify;
pub use self::observer::{Observer, Progress, Silent};
pub use self::prove::prove;
pub use self::report::report;
pub use self::request::{Engine, Keep, KernelSource, Reference, SearchOptions, Subject};
pub use self::search::Run;
pub use self::setup::{Basis, Compared, Lift};
pub use self::suite::suite;
pub use self::sweep::sweep;
pub use self::values::{Bits, Boundary, Case, Domain, Format, Signature, Value};
pub use self::vector_file::Vectors;
pub use self::vectors::vectors;
