//! The options that commands share. A command flattens the groups that it takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};
pub use halfway_commands::words::parse_duration as duration;
use halfway_commands::words::shell_word;
use halfway_commands::{
    Findings, InputFormat, Keep, Notation, Overflow, Reference, Rounding, Run, Shard, Subject, Tolerance,
    Vectors,
};
use halfway_float::Type;

use crate::command_line;
use crate::error::{self, Status};
use crate::slurm::SlurmOptions;

/// The most threads that a search may be given: beyond any one machine, and short of what a system refuses.
pub const MAX_THREADS: usize = 4096;

/// What the preprocessor is told.
#[derive(Clone, Debug, Args)]
pub struct HeaderOptions {
    /// Look for headers in this folder too. Repeat it for more
    #[arg(short = 'I', value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub include_folders: Vec<PathBuf>,

    /// Define a macro, as NAME or NAME=VALUE. Repeat it for more
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub defines: Vec<String>,
}

/// The code under test, and the device that runs it.
#[derive(Clone, Debug, Args)]
pub struct SubjectOptions {
    /// A built-in name (see `halfway kernels`), FILE[:FUNCTION] in C, C++, CUDA, FPCore or Rust, or lib:PATH:SYMBOL
    #[arg(value_hint = ValueHint::FilePath)]
    pub kernel: String,

    /// The device that runs the kernel (see `halfway devices`) [default: ieee; host for Rust]
    #[arg(long, value_name = "DEVICE")]
    pub on: Option<String>,

    /// The kernel's types, as 'f32(f32)' or 'f16(f16 a, f16 b)'. For an integer, the format that it holds
    #[arg(long, value_name = "TYPES")]
    pub signature: Option<String>,

    /// Which output to take, of a function with pointer arguments or a struct result. `prove` also takes 'hi + lo'
    #[arg(long, value_name = "OUTPUT", allow_hyphen_values = true)]
    pub result: Option<String>,

    #[command(flatten)]
    pub headers: HeaderOptions,

    /// Flags and further files for the compiler of the `host` device
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub cflags: Option<String>,

    /// Take a function that the device's model lacks, such as powf, as correctly rounded
    #[arg(long, value_name = "FUNCTION", value_delimiter = ',')]
    pub assume_correct: Vec<String>,

    /// How long a lib: or exec: device may go without a result before it counts as hung [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub device_timeout: Option<Duration>,
}

impl SubjectOptions {
    pub fn read(&self) -> error::Result<Subject> {
        let mut subject = Subject::new(self.kernel.as_str());
        if let Some(on) = &self.on {
            subject.on = on.parse()?;
        }
        subject.signature.clone_from(&self.signature);
        subject.result.clone_from(&self.result);
        subject.include_folders.clone_from(&self.headers.include_folders);
        subject.defines.clone_from(&self.headers.defines);
        subject.cflags.clone_from(&self.cflags);
        subject.assume_correct.clone_from(&self.assume_correct);
        subject.device_timeout = self.device_timeout;
        Ok(subject)
    }
}

/// What the kernel is compared with.
#[derive(Clone, Debug, Default, Args)]
pub struct ReferenceOptions {
    /// The reference: the correctly rounded spec, or a device [default: exact]
    #[arg(long, value_name = "exact|DEVICE")]
    pub against: Option<String>,

    /// Make a second kernel the reference, run on the --against device (ieee by default)
    #[arg(long, value_name = "KERNEL", value_hint = ValueHint::FilePath)]
    pub against_kernel: Option<String>,

    /// What the kernel should compute, over the reals [default: its `// spec:` comment, or its own formula]
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    pub spec: Option<String>,

    /// How the spec is rounded to the result type [default: rn]
    #[arg(long, value_name = "MODE", value_parser = rounding())]
    pub round: Option<Rounding>,

    /// What the spec's rounding makes of a result that is too large [default: what a cast to its type does]
    #[arg(long, value_name = "RULE", value_parser = overflow())]
    pub overflow: Option<Overflow>,

    /// Tell NaNs apart by their bits
    #[arg(long)]
    pub nan_bits: bool,
}

impl ReferenceOptions {
    pub fn read(&self) -> error::Result<Reference> {
        let mut reference = Reference::default();
        reference.against = self.against.as_deref().map(str::parse).transpose()?;
        reference.against_kernel = self.against_kernel.as_deref().map(Into::into);
        reference.spec.clone_from(&self.spec);
        reference.round = self.round;
        reference.overflow = self.overflow;
        reference.nan_bits = self.nan_bits;
        Ok(reference)
    }
}

/// A kernel, its device and its reference.
#[derive(Clone, Debug, Args)]
pub struct KernelOptions {
    #[command(flatten)]
    pub subject: SubjectOptions,

    #[command(flatten)]
    pub reference: ReferenceOptions,
}

impl KernelOptions {
    /// The command line that explains this kernel and reference, without its values, as a shell takes it.
    pub fn explain_line(&self) -> String {
        let Self { subject, reference } = self;
        let assumed = subject.assume_correct.join(",");
        let options = [
            ("--on", subject.on.as_deref().filter(|&on| on != "ieee")),
            ("--signature", subject.signature.as_deref()),
            ("--cflags", subject.cflags.as_deref()),
            ("--assume-correct", Some(assumed.as_str()).filter(|names| !names.is_empty())),
            ("--against", reference.against.as_deref()),
            ("--against-kernel", reference.against_kernel.as_deref()),
            ("--spec", reference.spec.as_deref()),
            ("--result", subject.result.as_deref()),
            ("--round", reference.round.map(Rounding::name)),
            ("--overflow", reference.overflow.map(Overflow::name)),
        ];
        let folders: Vec<_> =
            subject.headers.include_folders.iter().map(|folder| folder.to_string_lossy()).collect();
        let mut words = vec!["halfway", "explain", &subject.kernel];
        words.extend(folders.iter().flat_map(|folder| ["-I", folder]));
        words.extend(subject.headers.defines.iter().flat_map(|define| ["-D", define]));
        words.extend(options.into_iter().filter_map(|(option, value)| Some([option, value?])).flatten());
        words.extend(reference.nan_bits.then_some("--nan-bits"));
        words.into_iter().map(shell_word).collect::<Vec<_>>().join(" ")
    }
}

/// The error that a result may have.
#[derive(Clone, Copy, Debug, Default, Args)]
pub struct ToleranceOptions {
    /// Let a result be off by up to X ulps. One that is beyond every bound given fails, with status 1
    #[arg(long, value_name = "X", value_parser = bound, allow_negative_numbers = true)]
    max_ulp: Option<f64>,

    /// Let a result be off by up to X: 1e-9, 0x1p-21
    #[arg(long, value_name = "X", value_parser = bound, allow_negative_numbers = true)]
    max_abs: Option<f64>,

    /// Let a result be off by up to X times the exact value
    #[arg(long, value_name = "X", value_parser = bound, allow_negative_numbers = true)]
    max_rel: Option<f64>,
}

impl ToleranceOptions {
    pub fn read(self) -> Tolerance {
        let mut tolerance = Tolerance::default();
        tolerance.max_ulp = self.max_ulp;
        tolerance.max_abs = self.max_abs;
        tolerance.max_rel = self.max_rel;
        tolerance
    }
}

/// What counts besides results.
#[derive(Clone, Debug, Args)]
pub struct ExceptionOptions {
    /// Whether the exception flags must be the reference's too
    #[arg(long, value_name = "WHEN", value_parser = ["compare", "ignore"], default_value = "ignore")]
    flags: String,

    /// Compare errno too, on `host` and `lib:`
    #[arg(long)]
    errno: bool,
}

impl ExceptionOptions {
    pub fn read(&self) -> halfway_commands::Exceptions {
        let mut exceptions = halfway_commands::Exceptions::default();
        exceptions.flags = self.flags == "compare";
        exceptions.errno = self.errno;
        exceptions
    }
}

/// The domain.
#[derive(Clone, Debug, Default, Args)]
pub struct RangeOptions {
    /// Limit an argument: a=1..2, a=1..=2, a=0x3C00..=0x3C0F or a=0xF8A6. Repeat it for more
    #[arg(long = "range", value_name = "NAME=RANGE", allow_hyphen_values = true)]
    pub ranges: Vec<String>,
}

/// How a search runs, and where its findings go.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Search options")]
pub struct SearchOptions {
    /// Write the cases to this corpus, which is also the checkpoint
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Overwrite an existing corpus
    #[arg(long, conflicts_with = "resume")]
    pub force: bool,

    /// Go on with the interrupted search in the corpus
    #[arg(long, requires = "output")]
    pub resume: bool,

    /// How often the corpus is brought up to date on the disk
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = duration)]
    pub checkpoint_every: Duration,

    /// Store the first N cases in bit-pattern order, and the worst; counts stay exact
    #[arg(long, value_name = "N|all", default_value = "1000000", value_parser = keep, allow_negative_numbers = true)]
    pub keep: Keep,

    /// Do only part I of N, counted from 0; `halfway corpus merge` joins the parts
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,

    #[command(flatten)]
    pub slurm: SlurmOptions,

    /// The number of threads [default: one for each processor]
    #[arg(long, value_name = "N", value_parser = threads)]
    pub threads: Option<NonZeroUsize>,

    /// Exit with status 1 if anything is found
    #[arg(long)]
    pub deny: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

impl SearchOptions {
    pub fn read(&self) -> halfway_commands::SearchOptions {
        let mut options = halfway_commands::SearchOptions::default();
        options.output.clone_from(&self.output);
        options.force = self.force;
        options.resume = self.resume;
        options.checkpoint_every = self.checkpoint_every;
        options.keep = self.keep;
        options.shard = self.shard;
        options.threads = self.threads;
        // Shards keep this line when they are merged, so it is that of the whole search.
        options.command = command_line::recorded(&["shard"]);
        options
    }

    /// The exit status of a search that has `found` something for `--deny`, and that should have decided
    /// every input but has not if `is_open`.
    pub fn status(&self, run: &Run, found: bool, is_open: bool) -> Status {
        if run.interrupted {
            Status::Undecided
        } else if found && self.deny {
            Status::ClaimFailed
        } else if is_open {
            Status::Undecided
        } else {
            Status::Finished
        }
    }

    /// The exit status of a search for disagreements. An input with no defined result is a finding too.
    /// A tolerance is a claim, so it needs no `--deny`.
    pub fn status_of(&self, run: &Run, findings: &Findings, tolerance: Tolerance) -> Status {
        let found = findings.disagreements > 0 || findings.undefined > 0;
        if found && !tolerance.is_none() && !run.interrupted {
            return Status::ClaimFailed;
        }
        self.status(run, found, findings.exhaustive && findings.undecided > 0)
    }
}

/// A file of vectors, and how to read it.
#[derive(Clone, Debug, Args)]
pub struct FileOptions {
    /// A corpus, or a file of vectors: the inputs, then perhaps the result and its flags. `-` is standard input
    pub file: PathBuf,

    /// The format of the file [default: detected]
    #[arg(long, value_name = "FORMAT", value_parser = input_format())]
    pub format: Option<InputFormat>,

    /// What digits with no 0x stand for [default: detected]
    #[arg(long = "values", value_name = "KIND", value_parser = notation())]
    pub notation: Option<Notation>,
}

impl FileOptions {
    pub fn read(&self) -> Vectors {
        let mut vectors = Vectors::new(&self.file);
        vectors.format = self.format;
        vectors.notation = self.notation;
        vectors
    }
}

fn input_format() -> impl TypedValueParser<Value = InputFormat> {
    PossibleValuesParser::new(InputFormat::ALL.map(InputFormat::name))
        .map(|name| InputFormat::from_name(&name).expect("one of the names offered"))
}

fn notation() -> impl TypedValueParser<Value = Notation> {
    PossibleValuesParser::new(["bits", "numbers"])
        .map(|name| if name == "bits" { Notation::Bits } else { Notation::Numbers })
}

/// Reads `--round`.
pub fn rounding() -> impl TypedValueParser<Value = Rounding> {
    PossibleValuesParser::new(Rounding::ALL.map(Rounding::name))
        .map(|name| Rounding::from_name(&name).expect("one of the names offered"))
}

/// Reads `--overflow`.
pub fn overflow() -> impl TypedValueParser<Value = Overflow> {
    PossibleValuesParser::new(Overflow::ALL.map(Overflow::name))
        .map(|name| Overflow::from_name(&name).expect("one of the names offered"))
}

/// Reads a bound on an error, in decimal or as a hexadecimal float.
pub fn bound(text: &str) -> Result<f64, &'static str> {
    // Without an exponent, it would be read as a bit pattern.
    let hexadecimal = || {
        let parsed = Type::F64.parse(text.trim()).ok().filter(|_| text.contains(['p', 'P']))?;
        Some(f64::from_bits(parsed.bits as u64))
    };
    let number = text.trim().parse::<f64>().ok().or_else(hexadecimal);
    let bound = number.filter(|number| number.is_finite() && *number >= 0.0);
    bound.ok_or("write a number that is not negative, such as 0.5, 1e-9 or 0x1p-21")
}

/// Reads `--threads`.
pub fn threads(text: &str) -> Result<NonZeroUsize, String> {
    let count = text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= MAX_THREADS);
    count.ok_or_else(|| format!("write a number from 1 to {MAX_THREADS}"))
}

fn keep(text: &str) -> Result<Keep, &'static str> {
    match text {
        "all" => Ok(Keep::All),
        _ => text.parse().map(Keep::First).map_err(|_| "write a whole number, or `all`"),
    }
}
