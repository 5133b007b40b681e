//! A scratch folder in which the binary runs, and assertions on what it prints.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// The binary under test.
pub const HALFWAY: &str = env!("CARGO_BIN_EXE_halfway");

/// A half-precision multiply-add that rounds twice.
pub const REFERENCE_CU: &str = "\
// spec: a * b + c
__half reference(__half a, __half b, __half c) {
    float sum = __half2float(a) * __half2float(b) + __half2float(c);
    return __float2half(sum);
}
";

/// The root of the repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Says that a test left something out, on a stream that the harness does not capture.
pub fn skipped(what: &str) {
    let _ = writeln!(std::io::stderr(), "skipped: {what}");
}

/// Whether a program can be started; if not, says what is skipped.
pub fn has_tool(program: &str) -> bool {
    let found = Command::new(program).arg("--version").stdin(Stdio::null()).output().is_ok();
    if !found {
        skipped(&format!("a test that needs `{program}`"));
    }
    found
}

/// Runs a command line that needs no files.
pub fn halfway(line: &str) -> Outcome {
    Scratch::new().run(line)
}

/// A temporary working folder.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder that holds one file.
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let scratch = Self::new();
        scratch.write(name, contents);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The binary with the arguments of `line`, not yet started. Single quotes group words.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(HALFWAY);
        let parts = line.split('\'').enumerate();
        let words = parts.flat_map(|(at, part)| match at % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        command.args(words).current_dir(self.0.path());
        command
    }

    /// Runs the binary with the arguments of `line`.
    pub fn run(&self, line: &str) -> Outcome {
        self.run_with_input(line, "")
    }

    /// Runs the binary with `input` as its standard input.
    pub fn run_with_input(&self, line: &str, input: impl AsRef<[u8]>) -> Outcome {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, input).unwrap();
        Outcome::of(self.command(line).stdin(file.reopen().unwrap()))
    }

    /// Runs a bash command, with the binary on its `PATH` as `halfway`.
    pub fn shell(&self, script: &str) -> Outcome {
        let folder = Path::new(HALFWAY).parent().unwrap().display();
        let path = format!("{folder}:{}", std::env::var("PATH").unwrap_or_default());
        let mut bash = Command::new("bash");
        bash.args(["-o", "pipefail", "-c", script]).env("PATH", path).current_dir(self.0.path());
        Outcome::of(bash.stdin(Stdio::null()))
    }
}

/// What a finished process left behind.
#[derive(Debug)]
pub struct Outcome {
    pub command: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Runs a process to its end. An internal fault fails the test at once.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let outcome = Self {
            command: format!("{command:?}"),
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        };
        assert!(!outcome.stderr.contains("internal fault"), "{outcome}");
        outcome
    }

    #[track_caller]
    pub fn status(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.status(0)
    }

    #[track_caller]
    pub fn stdout_has(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "standard output lacks `{text}`: {self}");
        self
    }

    #[track_caller]
    pub fn stderr_has(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "standard error lacks `{text}`: {self}");
        self
    }

    /// Asserts status 2 and a message that holds `text`.
    #[track_caller]
    pub fn refused(self, text: &str) -> Self {
        self.status(2).stderr_has(text)
    }

    /// Standard output, which must be one JSON object.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).ok().filter(Value::is_object).unwrap_or_else(|| panic!("{self}"))
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        write!(f, "{command}\nstatus: {code:?}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
