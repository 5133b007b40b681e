//! How a command ends: its exit status, or an error.

use std::fmt;
use std::path::Path;
use std::process::ExitCode;

/// What a command returns. `?` turns any library's error into an [`Error`].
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

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// Why a command stopped: the cause and a remedy.
#[derive(Clone, Debug)]
pub struct Error {
    message: String,
    status: Status,
}

impl Error {
    /// An error that prints as `error: CAUSE; REMEDY`.
    pub fn new(cause: impl fmt::Display, remedy: impl fmt::Display) -> Self {
        Self { message: format!("{cause}; {remedy}"), status: Status::Error }
    }

    /// Ends a command early and quietly, since its work has been handed on.
    pub fn handed_on() -> Self {
        Self { message: String::new(), status: Status::Finished }
    }

    /// A failure to `action` (read, write, create) a file.
    pub fn file(action: &str, path: &Path, error: &std::io::Error) -> Self {
        let remedy = match error.kind() {
            std::io::ErrorKind::StorageFull => "free some space and try again",
            std::io::ErrorKind::PermissionDenied => "check its permissions",
            _ => "check the path",
        };
        Self::new(format_args!("cannot {action} {}: {error}", path.display()), remedy)
    }

    /// This error, said to have happened at `place`: a file, a line or an option.
    #[must_use]
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// This error, with a note on a line of its own.
    #[must_use]
    pub fn noting(self, note: impl fmt::Display) -> Self {
        Self { message: format!("{}\nnote: {note}", self.message), ..self }
    }

    /// This error with another exit status than 2.
    #[must_use]
    pub fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    /// The exit status.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The cause and the remedy.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// The libraries' errors name their own remedies.
impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        // A diagnostic of the front end comes with its heading.
        let text = error.to_string();
        let message = text.strip_prefix("error: ").unwrap_or(&text).trim_end().to_owned();
        Self { message, status: Status::Error }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error: {}", self.message)
    }
}
