//! What a check runs, and what it expects.

use halfway_float::{Rounding, Signature};
use halfway_kernel::Kernel;
use halfway_oracle::Oracle;
use halfway_program::{Evidence, Op};
use halfway_search::{Reference, Side};

use super::{Args, FlagPolicy};
use crate::error::{Error, Result};
use crate::output::{self, Report};
use crate::setup::{EXACT, Purpose, Setup, Target, real, spec_text};
use crate::stored;
use crate::vector_file::VectorFile;

pub struct Plan {
    pub kernel: String,
    pub signature: Signature,
    /// The kernel on its device; `None` if the file's results stand for it.
    pub subject: Option<Side>,
    pub on: String,
    /// What gives the expected results, or why nothing can. A file with results needs no reference.
    reference: Result<Reference>,
    against: String,
    /// Whether the reference overrules the file's results.
    pub prefers_reference: bool,
    pub nan_bits: bool,
    /// Why the file's flags are not compared, if they are not.
    pub flags_obstacle: Option<String>,
    /// The mode that the device's name sets: that of `ieee+rz`.
    pub device_rounding: Option<Rounding>,
    evidence: Evidence,
    assumptions: Vec<String>,
}

impl Plan {
    pub fn new(args: &Args, file: &VectorFile) -> Result<Self> {
        let reference = &args.kernel.reference;
        let named = reference.against.is_some() || reference.against_kernel.is_some();
        let mut plan = if reference.against.as_deref().is_some_and(|name| name != EXACT)
            || reference.against_kernel.is_some()
        {
            Self::against_device(args)?
        } else {
            Self::against_spec(args, file)?
        };
        let other_mode = reference.round.zip(file.header()).filter(|(mode, header)| *mode != header.rounding);
        if let Some((mode, header)) = other_mode {
            let stored = header.rounding;
            output::notice(format_args!(
                "the corpus's results are for --round {stored}, so the spec's for {mode} are used"
            ));
        }
        plan.prefers_reference = named || other_mode.is_some() || plan.subject.is_none();
        plan.nan_bits = reference.nan_bits || file.header().is_some_and(|header| header.nan_bits);
        plan.flags_obstacle = plan.find_flags_obstacle(args.flags);
        if let Some(obstacle) = plan.flags_obstacle.as_ref().filter(|_| args.flags == FlagPolicy::Compare) {
            return Err(Error::new(format_args!("cannot compare flags: {obstacle}"), "drop --flags compare"));
        }
        Ok(plan)
    }

    fn of(
        kernel: &Kernel,
        target: Option<Target>,
        signature: Signature,
        reference: Result<Reference>,
    ) -> Self {
        let (on, subject, evidence, assumptions) = match target {
            Some(Target { device, side, evidence, assumptions }) => {
                (device, Some(side), evidence, assumptions)
            }
            None => ("file".to_owned(), None, Evidence::Measured, Vec::new()),
        };
        Self {
            kernel: kernel.name().to_owned(),
            signature,
            subject,
            device_rounding: stored::device_rounding(&on),
            on,
            reference,
            against: EXACT.to_owned(),
            prefers_reference: false,
            nan_bits: false,
            flags_obstacle: None,
            evidence,
            assumptions,
        }
    }

    fn against_device(args: &Args) -> Result<Self> {
        let setup = Setup::new(&args.kernel, Purpose::Search)?;
        let signature = setup.signature().clone();
        let Setup { kernel, on, against, against_kernel, comparison, evidence, assumptions, .. } = setup;
        let target = Target { device: on, side: comparison.subject, evidence, assumptions: Vec::new() };
        Ok(Self {
            against: against_kernel.map_or(against.clone(), |other| format!("{} on {against}", other.name())),
            evidence,
            assumptions,
            ..Self::of(&kernel, (!args.observed).then_some(target), signature, Ok(comparison.reference))
        })
    }

    fn against_spec(args: &Args, file: &VectorFile) -> Result<Self> {
        let (subject, reference) = (&args.kernel.subject, &args.kernel.reference);
        let kernel = Kernel::load(&subject.kernel)?;
        real::check_cflags(subject, &[&subject.on])?;
        let open = || Target::open(&kernel, &subject.on, subject, Purpose::Search);
        let target = (!args.observed).then(open).transpose().map_err(|error| match kernel.graph() {
            Err(_) if subject.on == "ieee" => {
                error.noting("--observed tests the file's own results against the spec, and runs no kernel")
            }
            _ => error,
        })?;
        let declared = || real::signature(&kernel, real::LONG_DOUBLE);
        let signature = target.as_ref().map_or_else(declared, |target| target.side.signature().clone());
        // A corpus says what its cases are meant to compute, whichever kernel replays them.
        let recorded = file.header().filter(|_| reference.spec.is_none() && reference.against.is_none());
        let recorded = recorded.and_then(|header| stored::oracle(header).ok()?);
        let rounding = reference.round.or(file.header().map(|header| header.rounding)).unwrap_or_default();
        let formula = match recorded.filter(|oracle| oracle.signature().arity() == signature.arity()) {
            Some(oracle) => Ok(oracle.formula().clone()),
            None if reference.spec.is_some() => Ok(kernel.spec(reference.spec.as_deref())?),
            None => kernel.spec(None).map_err(Error::from),
        };
        let reference =
            formula.map(|formula| Reference::Exact(Oracle::new(formula, signature.clone(), rounding)));
        Ok(Self::of(&kernel, target, signature, reference))
    }

    fn find_flags_obstacle(&self, policy: FlagPolicy) -> Option<String> {
        let base = self.on.split('+').next();
        let is_cpu = halfway_model_cpu::MODELS.iter().any(|model| Some(model.name) == base);
        let obstacle = match &self.subject {
            _ if self.prefers_reference && self.oracle().is_none() => "the reference is not the spec",
            Some(Side::Real(_)) => "a real device returns only results",
            Some(Side::Model(_)) if policy == FlagPolicy::Auto && !is_cpu => "a GPU has none",
            Some(Side::Model(program))
                if policy == FlagPolicy::Auto
                    && program.nodes().iter().any(|node| node.op == Op::Bitcast) =>
            {
                "the kernel works on bit patterns, which raises none; --flags compare insists"
            }
            _ => return None,
        };
        Some(obstacle.to_owned())
    }

    /// The reference, for vectors whose expected result it must give.
    pub fn reference(&self) -> Result<&Reference> {
        self.reference
            .as_ref()
            .map_err(|error| error.clone().noting("here the expected results are the spec's"))
    }

    pub fn oracle(&self) -> Option<&Oracle> {
        match &self.reference {
            Ok(Reference::Exact(oracle)) => Some(oracle),
            _ => None,
        }
    }

    /// Starts the result. `file` names the file if the expected results were its own.
    pub fn describe(&self, report: &mut Report, file: Option<&String>) {
        let oracle = self.oracle();
        report.set("kernel", &self.kernel).set("on", &self.on);
        report.set("against", if file.is_some() { "file" } else { &self.against });
        report.set("spec", oracle.map(|oracle| oracle.formula().text()));
        report.set("round", oracle.map(|oracle| oracle.rounding().name())).set("nan_bits", self.nan_bits);
        let place = if self.subject.is_some() {
            format!(" on {}", self.on)
        } else {
            ", as the file records it".into()
        };
        report.row("kernel", format_args!("{}{}{place}", self.kernel, self.signature));
        match (file, oracle) {
            (Some(file), _) => report.row("against", format_args!("the results in {file}")),
            (None, Some(oracle)) => report.row("spec", spec_text(oracle.formula().text(), oracle.rounding())),
            (None, None) => report.row("against", &self.against),
        };
        report.evidence(self.evidence.name(), &self.assumptions);
    }
}
