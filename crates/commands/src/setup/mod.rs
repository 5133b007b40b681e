//! From a request to what a command works on: the kernel on its device, the reference and the domain.

pub mod header;
mod lift;
mod outputs;
mod ptx;
mod reading;
pub mod real;
mod target;
mod unread;

use std::path::PathBuf;

use halfway_corpus::Header;
use halfway_float::{Overflow, Rounding};
use halfway_kernel::Kernel;
use halfway_oracle::{Oracle, Tolerance};
use halfway_program::formula::Formula;
use halfway_program::{Assumption, Evidence, Op, Topic};
use halfway_search::{Comparison, Side};
use serde::Serialize;

pub use self::lift::Lift;
pub use self::outputs::EXACT_FORMAT;
pub use self::target::{Purpose, Target};
use crate::device::{Kind, Real};
use crate::values::{mode_name, overflow_name};
use crate::words::direction;
use crate::{
    Against, Device, Domain, Error, ErrorKind, Exceptions, Observer, Reference, Result, Signature, Silent,
    Subject,
};

/// What a result rests on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Basis {
    /// How well the least known of the instructions used is known.
    pub evidence: Evidence,
    /// What else is taken for granted.
    pub assumptions: Vec<Assumption>,
}

impl Basis {
    pub(crate) fn of(evidence: Evidence) -> Self {
        Self { evidence, assumptions: Vec::new() }
    }

    /// That of a corpus. Evidence by an unknown name counts as the weakest.
    #[doc(hidden)]
    pub fn recorded(header: &Header) -> Self {
        let known = [Evidence::Documented, Evidence::Emulated, Evidence::Measured];
        let evidence = known.into_iter().find(|evidence| evidence.name() == header.evidence);
        let assumptions =
            header.assumptions.iter().map(|sentence| Assumption::new(Topic::Recorded, sentence));
        Self { evidence: evidence.unwrap_or(Evidence::Hypothesis), assumptions: assumptions.collect() }
    }

    pub(crate) fn record(&self, header: &mut Header) {
        header.evidence = self.evidence.name().to_owned();
        header.assumptions = self.assumptions.iter().map(Assumption::to_string).collect();
    }

    /// What rests on both this and `other`.
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.evidence = self.evidence.min(other.evidence);
        for assumption in other.assumptions {
            if !self.assumptions.contains(&assumption) {
                self.assumptions.push(assumption);
            }
        }
        self
    }
}

/// What was compared with what.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Compared {
    /// The name of the function under test.
    pub kernel: String,
    /// Its arguments and result.
    #[serde(skip)]
    pub signature: Signature,
    /// The device that ran it.
    pub on: Device,
    /// What gave the wanted results.
    pub against: Against,
    /// The name of the reference's function, if that is another.
    pub against_kernel: Option<String>,
    /// The spec, if it was the reference.
    pub spec: Option<String>,
    /// How the spec was rounded.
    #[serde(serialize_with = "mode_name")]
    pub round: Option<Rounding>,
    /// Its rule for a result that is too large, if that is not the one of the result's type.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "overflow_name")]
    pub overflow: Option<Overflow>,
    /// Whether NaNs with different bits disagree.
    pub nan_bits: bool,
    /// What counts besides results.
    #[serde(skip_serializing_if = "Exceptions::is_none")]
    pub exceptions: Exceptions,
    /// The error that a result may have.
    #[serde(skip_serializing_if = "Tolerance::is_none")]
    pub tolerance: Tolerance,
    /// How much of the kernel's machine code was read, if it was lifted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lift: Option<Lift>,
    /// What the result rests on.
    #[serde(flatten)]
    pub basis: Basis,
}

/// A kernel on its device, and what it is compared with.
#[derive(Debug)]
pub struct Setup {
    /// The kernel under test.
    pub kernel: Kernel,
    /// The device that runs it.
    pub on: Device,
    pub against: Against,
    /// The reference's kernel, if it is another.
    pub against_kernel: Option<Kernel>,
    /// Both sides, ready to run.
    pub comparison: Comparison,
    pub basis: Basis,
    /// The spec that was given in place of the kernel's own.
    pub written_spec: Option<String>,
    /// How a spec is rounded, whether or not one is the reference.
    pub rounding: Rounding,
    pub overflow: Option<Overflow>,
    cflags: Option<String>,
    /// What NVRTC made for the subject, and for the reference.
    ptx: [Option<String>; 2],
}

impl Setup {
    /// Loads the kernels, lowers or compiles them for their devices, and reads the spec.
    pub fn new(
        subject: &Subject,
        reference: &Reference,
        purpose: Purpose,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (kernel, against_kernel) = load_kernels(subject, reference, observer)?;
        let open = |kernel: &Kernel, device: &Device| {
            Target::open(&subject.reload(kernel, device, observer)?, device, subject, purpose, observer)
        };
        let setup = Self::assemble(kernel, against_kernel, subject, reference, open)?;
        real::check_cflags(subject, setup.against.device())?;
        match setup.oracle() {
            Some(oracle) => warn_of_mode(&setup.on, &setup.comparison.subject, oracle.rounding(), observer),
            None if reference.spec.is_some() || reference.round.is_some() || reference.overflow.is_some() => {
                observer.tell(format_args!(
                    "the reference is {}, not the spec; for the spec, drop --against",
                    setup.against
                ))
            }
            None => {}
        }
        Ok(setup)
    }

    /// `open` is called for the subject first, and then for any reference device.
    fn assemble(
        kernel: Kernel,
        against_kernel: Option<Kernel>,
        subject: &Subject,
        reference: &Reference,
        mut open: impl FnMut(&Kernel, &Device) -> Result<Target>,
    ) -> Result<Self> {
        let (on, against) = (subject.on.clone(), reference.against());
        let Target { side, mut basis, ptx } = open(&kernel, &on)?;
        let mut ptx = [ptx, None];
        let reference_kernel = against_kernel.as_ref().unwrap_or(&kernel);
        let rounding = reference.round.unwrap_or_default();
        let wanted = match &against {
            Against::Exact => {
                let [own, other] = [&kernel, reference_kernel].map(real::signature);
                check_signatures((&on, &own), (&against, &other))?;
                let formula = spec_of(reference_kernel, reference.spec.as_deref())?;
                let oracle = Oracle::new(formula, side.signature().clone(), rounding);
                halfway_search::Reference::Exact(oracle.with_overflow(reference.overflow))
            }
            Against::Device(device) => {
                let other = open(reference_kernel, device)?;
                check_signatures((&on, side.signature()), (&against, other.side.signature()))?;
                basis = basis.and(other.basis);
                ptx[1] = other.ptx;
                halfway_search::Reference::Side(other.side)
            }
        };
        Ok(Self {
            kernel,
            on,
            against,
            against_kernel,
            comparison: Comparison { nan_bits: reference.nan_bits, ..Comparison::new(side, wanted) },
            basis,
            written_spec: reference.spec.clone(),
            rounding,
            overflow: reference.overflow,
            cflags: subject.cflags.clone(),
            ptx,
        })
    }

    /// This set-up, in which only a result beyond the tolerance disagrees.
    pub fn tolerating(mut self, tolerance: Tolerance) -> Result<Self> {
        self.comparison.tolerance = crate::tolerance::checked(tolerance)?;
        Ok(self)
    }

    /// The arguments and the result.
    pub fn signature(&self) -> &halfway_float::Signature {
        self.comparison.signature()
    }

    /// The correctly rounded spec, if that is the reference.
    pub fn oracle(&self) -> Option<&Oracle> {
        match &self.comparison.reference {
            halfway_search::Reference::Exact(oracle) => Some(oracle),
            halfway_search::Reference::Side(_) => None,
        }
    }

    /// The domain of a search, which takes no conditions: see [`Setup::ranged_domain`].
    pub fn domain(&self, ranges: &[String], observer: &dyn Observer) -> Result<Domain> {
        if !self.kernel.conditions().is_ok_and(<[_]>::is_empty) {
            observer.notice(
                "only the bounds on single arguments in :pre are applied, so the domain also holds inputs that \
                 break the rest of it; `halfway prove` applies it all",
            );
        }
        self.ranged_domain(ranges, observer)
    }

    /// The domain of `ranges`. An argument that they do not name keeps the range that its file states.
    pub fn ranged_domain(&self, ranges: &[String], observer: &dyn Observer) -> Result<Domain> {
        let name = |range: &str| range.split('=').next().unwrap_or_default().trim().to_owned();
        let is_replaced = |stated: &str| {
            ranges.iter().any(|given| self.signature().arity() == 1 || name(given) == name(stated))
        };
        let stated = self.kernel.ranges().iter().filter(|stated| !is_replaced(stated));
        Domain::parse(self.signature(), &stated.chain(ranges).cloned().collect::<Vec<_>>(), observer)
    }

    /// The files that it was made from.
    pub fn reads(&self) -> Vec<PathBuf> {
        let kernels = [&self.kernel].into_iter().chain(&self.against_kernel);
        files_of(kernels, [&self.on].into_iter().chain(self.against.device()), self.cflags.as_deref())
    }

    /// The start of a result.
    pub fn compared(&self) -> Compared {
        let is_compiled = self.on.is_native() || ptx::is_needed(&self.kernel, &self.on);
        Compared {
            kernel: self.kernel.name().to_owned(),
            signature: Signature(self.signature().clone()),
            on: self.on.clone(),
            against: self.against.clone(),
            against_kernel: self.against_kernel.as_ref().map(|kernel| kernel.name().to_owned()),
            spec: self.oracle().map(|oracle| oracle.formula().text().to_owned()),
            round: self.oracle().map(Oracle::rounding),
            overflow: self.oracle().and_then(Oracle::overflow),
            nan_bits: self.comparison.nan_bits,
            exceptions: Exceptions::of(self.comparison.flags.as_deref()),
            tolerance: self.comparison.tolerance,
            lift: is_compiled.then(|| Lift::of(&self.comparison.subject)).flatten(),
            basis: self.basis.clone(),
        }
    }
}

/// A kernel's spec. Where its own formula is wanted and cannot be read, the front end's reason needs that context.
fn spec_of(kernel: &Kernel, written: Option<&str>) -> Result<Formula> {
    kernel.spec(written).map_err(|refusal| {
        let is_of_code = written.is_none() && kernel.graph().is_err_and(|other| other == refusal);
        if !is_of_code {
            return refusal.into();
        }
        Error::from(refusal).noting(format_args!(
            "the code of `{}` is read only for want of a spec; give one with --spec 'FORMULA', or name another \
             function as FILE:FUNCTION",
            kernel.name()
        ))
    })
}

/// The files that kernels and devices are read from, which no output may replace.
pub fn files_of<'a>(
    kernels: impl IntoIterator<Item = &'a Kernel>,
    devices: impl IntoIterator<Item = &'a Device>,
    cflags: Option<&str>,
) -> Vec<PathBuf> {
    let with_headers = |kernel: &Kernel| kernel.header_paths().into_iter().chain([kernel.file_name().into()]);
    let mut files: Vec<PathBuf> = kernels.into_iter().flat_map(with_headers).collect();
    // Any of the compiler's flags may be a further file.
    files.extend(cflags.unwrap_or_default().split_whitespace().map(PathBuf::from));
    for device in devices {
        match device.kind() {
            Kind::Real(Real::Library { path, .. }) => files.push(path.clone()),
            // Any word of a command may be its program, its script or its data.
            Kind::Real(Real::Exec { command, .. }) => {
                files.extend(command.split_whitespace().map(PathBuf::from))
            }
            Kind::Real(Real::Host { .. } | Real::Cuda { .. } | Real::Python { .. })
            | Kind::Model { .. }
            | Kind::Nvrtc { .. } => {}
        }
    }
    files
}

/// The files that a request reads, found without opening its devices.
pub fn files_of_request(subject: &Subject, reference: &Reference) -> Result<Vec<PathBuf>> {
    let (kernel, against_kernel) = load_kernels(subject, reference, &Silent)?;
    let against = reference.against();
    if let (None, Some(device)) = (&against_kernel, against.device()) {
        subject.reload(&kernel, device, &Silent)?;
    }
    Ok(files_of(
        [&kernel].into_iter().chain(&against_kernel),
        [&subject.on].into_iter().chain(against.device()),
        subject.cflags.as_deref(),
    ))
}

/// The kernel, and any second one. A kernel that gives only a spec is read for the subject's device.
fn load_kernels(
    subject: &Subject,
    reference: &Reference,
    observer: &dyn Observer,
) -> Result<(Kernel, Option<Kernel>)> {
    let against = reference.against();
    let load_second = |source| subject.load_for(source, against.device().unwrap_or(&subject.on), observer);
    Ok((subject.load(observer)?, reference.against_kernel.as_ref().map(load_second).transpose()?))
}

/// Warns if the spec is rounded in a directed mode, and the code is not seen to use it.
pub fn warn_of_mode(device: &Device, side: &Side, mode: Rounding, observer: &dyn Observer) {
    let rounds_so = |op: &Op| {
        matches!(op, Op::Arith(_, env) | Op::Function(_, env) | Op::ScaleB(env) | Op::FromInt(env) if env.rounding == mode)
            || matches!(op, Op::ToInt(own) if *own == mode)
    };
    let is_used =
        side.program().is_some_and(|program| program.nodes().iter().any(|node| rounds_so(&node.op)));
    if mode != Rounding::NearestEven && device.rounding().is_none() && !is_used {
        observer.warning(&format!(
            "the spec is rounded {}, but on {device} the code runs to nearest; unless it directs its own \
             rounding, choose a device in that mode, such as ieee+{mode}",
            direction(mode)
        ));
    }
}

/// Refuses two sides, each a device and a signature, whose types differ.
fn check_signatures(
    (on, own): (&Device, &halfway_float::Signature),
    (against, other): (&Against, &halfway_float::Signature),
) -> Result<()> {
    if own.types() == other.types() && own.result == other.result {
        return Ok(());
    }
    let has_long_double =
        |side: &halfway_float::Signature| side.types().iter().chain([&side.result]).any(|ty| ty.width() > 64);
    Err(Error::new(
        ErrorKind::Request,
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
