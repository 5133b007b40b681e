//! How a command ends: its exit status, or an error.

use std::{fmt, io};

use halfway_commands::{ErrorKind, WayOut};

/// What a command returns.
pub type Result<T = Status> = std::result::Result<T, Error>;

/// The exit statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The command did its job.
    Finished = 0,
    /// A claim failed: a check, a bound, or a search under `--deny`.
    ClaimFailed = 1,
    /// Bad usage, bad input or a fault.
    Error = 2,
    /// The command was interrupted, or left something undecided.
    Undecided = 3,
}

/// Why a command stopped. It prints as the cause and a remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Command(#[from] halfway_commands::Error),
    #[error(transparent)]
    Corpus(#[from] halfway_corpus::Error),
    #[error(transparent)]
    Output(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// What the binary itself refuses.
    #[error("{cause}; {remedy}")]
    Refused { cause: String, remedy: String },
}

impl Error {
    pub fn new(cause: impl fmt::Display, remedy: impl fmt::Display) -> Self {
        Self::Refused { cause: cause.to_string(), remedy: remedy.to_string() }
    }

    pub fn way_out(&self) -> Option<WayOut> {
        if let Self::Command(error) = self { error.way_out() } else { None }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Command(error) if matches!(error.kind(), ErrorKind::Undecided | ErrorKind::Interrupted) => {
                Status::Undecided
            }
            _ => Status::Error,
        }
    }
}
