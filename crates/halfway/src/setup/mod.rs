//! From a command's options to what it works on: the kernel on its device, the reference and the domain.

mod cuda;
mod foreign;
pub mod header;
pub mod real;
mod target;

use halfway_float::{Rounding, Signature};
use halfway_kernel::Kernel;
use halfway_oracle::Oracle;
use halfway_program::Evidence;
use halfway_search::{Comparison, Domain, Reference};

pub use self::target::{Purpose, Target};
use crate::error::{Error, Result};
use crate::options::{KernelOptions, RangeOptions};
use crate::output::{self, Report};

/// The name that `--against` has for the correctly rounded spec.
pub const EXACT: &str = "exact";

/// A kernel on its device, and what it is compared with.
#[derive(Debug)]
pub struct Setup {
    /// The kernel under test.
    pub kernel: Kernel,
    /// The device that runs it, spelled canonically.
    pub on: String,
    /// [`EXACT`], or the device that runs the reference.
    pub against: String,
    /// The reference's kernel, if it is another.
    pub against_kernel: Option<Kernel>,
    /// Both sides, ready to run.
    pub comparison: Comparison,
    /// The weakest evidence on either side.
    pub evidence: Evidence,
    /// What any result rests on, one sentence each.
    pub assumptions: Vec<String>,
    /// The options that it was made from.
    pub options: KernelOptions,
}

impl Setup {
    /// Loads the kernels, lowers or compiles them for their devices, and reads the spec.
    pub fn new(options: &KernelOptions, purpose: Purpose) -> Result<Self> {
        let kernel = Kernel::load(&options.subject.kernel)?;
        let against_kernel = options.reference.against_kernel.as_deref().map(Kernel::load).transpose()?;
        let open = |kernel: &Kernel, device: &str| Target::open(kernel, device, &options.subject, purpose);
        let setup = Self::assemble(kernel, against_kernel, options.clone(), open)?;
        real::check_cflags(&options.subject, &[&setup.on, &setup.against])?;
        let unused = options.reference.spec.is_some() || options.reference.round.is_some();
        if unused && setup.oracle().is_none() {
            output::notice(format_args!(
                "the reference is {}, not the spec; for the spec, drop --against",
                setup.against
            ));
        }
        Ok(setup)
    }

    fn assemble(
        kernel: Kernel,
        against_kernel: Option<Kernel>,
        options: KernelOptions,
        mut open: impl FnMut(&Kernel, &str) -> Result<Target>,
    ) -> Result<Self> {
        let KernelOptions { subject, reference } = &options;
        let Target { device: on, side, mut evidence, mut assumptions } = open(&kernel, &subject.on)?;
        let reference_kernel = against_kernel.as_ref().unwrap_or(&kernel);
        let default = if against_kernel.is_some() { "ieee" } else { EXACT };
        let (against, wanted) = match reference.against.as_deref().unwrap_or(default) {
            EXACT => {
                let types = |kernel| real::signature(kernel, real::LONG_DOUBLE);
                check_signatures((&on, &types(&kernel)), (EXACT, &types(reference_kernel)))?;
                let formula = reference_kernel.spec(reference.spec.as_deref())?;
                let rounding = reference.round.unwrap_or_default();
                (EXACT.to_owned(), Reference::Exact(Oracle::new(formula, side.signature().clone(), rounding)))
            }
            device => {
                let other = open(reference_kernel, device)?;
                check_signatures((&on, side.signature()), (&other.device, other.side.signature()))?;
                evidence = evidence.min(other.evidence);
                let new: Vec<_> =
                    other.assumptions.into_iter().filter(|one| !assumptions.contains(one)).collect();
                assumptions.extend(new);
                (other.device, Reference::Side(other.side))
            }
        };
        let comparison = Comparison { subject: side, reference: wanted, nan_bits: reference.nan_bits };
        Ok(Self { kernel, on, against, against_kernel, comparison, evidence, assumptions, options })
    }

    /// The arguments and the result.
    pub fn signature(&self) -> &Signature {
        self.comparison.signature()
    }

    /// The correctly rounded spec, if that is the reference.
    pub fn oracle(&self) -> Option<&Oracle> {
        match &self.comparison.reference {
            Reference::Exact(oracle) => Some(oracle),
            Reference::Side(_) => None,
        }
    }

    /// The domain of `--range`. An argument that it does not name keeps the range that its file states.
    pub fn domain(&self, options: &RangeOptions) -> Result<Domain> {
        let name = |range: &str| range.split('=').next().unwrap_or_default().trim().to_owned();
        let is_replaced = |stated: &str| {
            options.ranges.iter().any(|given| self.signature().arity() == 1 || name(given) == name(stated))
        };
        self.kernel.range_notices().iter().for_each(crate::output::notice);
        let stated = self.kernel.ranges().iter().filter(|stated| !is_replaced(stated));
        parse_domain(self.signature(), &stated.chain(&options.ranges).cloned().collect::<Vec<_>>())
    }

    /// Reads one input from the command line.
    pub fn parse_input(&self, values: &[String]) -> Result<Vec<u128>> {
        crate::rows::parse_input(self.signature(), values)
    }

    /// Starts a result: the kernel, the devices, the spec, the evidence and the assumptions.
    pub fn describe(&self, report: &mut Report) {
        let (oracle, other) = (self.oracle(), self.against_kernel.as_ref().map(Kernel::name));
        report.set("kernel", self.kernel.name()).set("on", &self.on);
        report.set("against", &self.against).set("against_kernel", other);
        report.set("spec", oracle.map(|oracle| oracle.formula().text()));
        report.set("round", oracle.map(|oracle| oracle.rounding().name()));
        report.set("nan_bits", self.comparison.nan_bits);
        report.row("kernel", format_args!("{}{} on {}", self.kernel.name(), self.signature(), self.on));
        match oracle {
            Some(oracle) => report.row("spec", spec_text(oracle.formula().text(), oracle.rounding())),
            None => report
                .row("against", format_args!("{} on {}", other.unwrap_or(self.kernel.name()), self.against)),
        };
        report.evidence(self.evidence.name(), &self.assumptions);
    }

    /// The command line that runs `command` on this kernel and reference, as a shell takes it.
    pub fn command_line(&self, command: &str) -> String {
        let KernelOptions { subject, reference } = &self.options;
        let assumed = subject.assume_correct.join(",");
        let options = [
            ("--on", Some(self.on.as_str()).filter(|&on| on != "ieee")),
            ("--cflags", subject.cflags.as_deref()),
            ("--assume-correct", Some(assumed.as_str()).filter(|names| !names.is_empty())),
            ("--against", reference.against.as_deref()),
            ("--against-kernel", reference.against_kernel.as_deref()),
            ("--spec", reference.spec.as_deref()),
            ("--round", reference.round.map(Rounding::name)),
        ];
        let mut words = vec!["halfway", command, &subject.kernel];
        words.extend(options.into_iter().filter_map(|(option, value)| Some([option, value?])).flatten());
        words.extend(reference.nan_bits.then_some("--nan-bits"));
        words.into_iter().map(output::shell_word).collect::<Vec<_>>().join(" ")
    }
}

/// Reads ranges, and passes their notices on.
pub fn parse_domain(signature: &Signature, ranges: &[String]) -> Result<Domain> {
    let (domain, notices) = Domain::parse(signature, ranges)?;
    notices.iter().for_each(output::notice);
    Ok(domain)
}

/// Adds a domain to a result.
pub fn describe_domain(domain: &Domain, report: &mut Report) {
    report.set("domain", domain.ranges()).row("domain", domain);
}

/// A spec and its rounding, in words.
pub fn spec_text(formula: &str, rounding: Rounding) -> String {
    format!("{formula}, rounded once {}", direction(rounding))
}

/// How a mode rounds, in words.
pub fn direction(rounding: Rounding) -> &'static str {
    match rounding {
        Rounding::NearestEven => "to nearest",
        Rounding::NearestAway => "to nearest, ties away from zero",
        Rounding::TowardZero => "toward zero",
        Rounding::Up => "up",
        Rounding::Down => "down",
        Rounding::Odd => "to odd",
    }
}

/// Refuses two sides, each a device and a signature, whose types differ.
fn check_signatures((on, own): (&str, &Signature), (against, other): (&str, &Signature)) -> Result<()> {
    if own.types() == other.types() && own.result == other.result {
        return Ok(());
    }
    let has_long_double =
        |side: &Signature| side.types().iter().chain([&side.result]).any(|ty| ty.width() > 64);
    Err(Error::new(
        format_args!(
            "the signatures differ: the kernel is {own} on {on}, and its reference is {other} on {against}"
        ),
        if has_long_double(own) || has_long_double(other) {
            "keep `long double`, whose format depends on the device, out of the arguments and the result"
        } else {
            "give both the same types"
        },
    ))
}
