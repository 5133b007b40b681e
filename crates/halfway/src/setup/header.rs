//! A set-up as a corpus records it, and back. Nothing here opens a real device: a corpus is untrusted.

use std::path::Path;
use std::sync::Arc;

use halfway_corpus::{Header, Source};
use halfway_engine::{RealDevice, RealError};
use halfway_float::Signature;
use halfway_kernel::{Kernel, parse_formula};
use halfway_oracle::Oracle;
use halfway_program::Evidence;
use halfway_search::{Domain, Side};

use super::{EXACT, Setup, Target, real};
use crate::error::{Error, Result};
use crate::options::{KernelOptions, ReferenceOptions, SubjectOptions};

impl Setup {
    /// The header of a corpus that `method` (the command) finds in `domain`.
    pub fn header(&self, method: &str, domain: &Domain) -> Header {
        let mut header = header_for(method, self.signature(), domain);
        header.kernel = Some(source(&self.kernel));
        header.against_kernel = self.against_kernel.as_ref().map(source);
        if let Some(oracle) = self.oracle() {
            header.spec = Some(oracle.formula().text().to_owned());
            header.written_spec.clone_from(&self.options.reference.spec);
            header.rounding = oracle.rounding();
        }
        (header.on, header.against) = (self.on.clone(), self.against.clone());
        header.nan_bits = self.comparison.nan_bits;
        (header.evidence, header.assumptions) = (self.evidence.name().to_owned(), self.assumptions.clone());
        header.settings.extend(self.options.subject.cflags.clone().map(|flags| ("cflags".to_owned(), flags)));
        header
    }

    /// The set-up that a corpus records. A side that ran on a real device is a [`Side::Real`] that
    /// refuses to run.
    pub fn from_header(header: &Header) -> Result<Self> {
        let load =
            |source: &Source| Kernel::from_source(&source.file_name, &source.text, Some(&source.function));
        let Some(kernel) = header.kernel.as_ref().map(load).transpose()? else {
            return Err(Error::new("the corpus has no kernel", "run one on its inputs with `halfway check`"));
        };
        let against_kernel = header.against_kernel.as_ref().map(load).transpose()?;
        let (mut options, signature) = (options_of(header, &kernel), &header.signature);
        let setup = Self::assemble(kernel, against_kernel, options.clone(), |kernel, device| {
            if real::is_real(device) {
                let unopened = Unopened { device: device.to_owned(), signature: signature.clone() };
                let side = Side::Real(Arc::new(unopened));
                return Ok(Target {
                    device: device.to_owned(),
                    side,
                    evidence: Evidence::Measured,
                    assumptions: Vec::new(),
                });
            }
            let target = Target::model(kernel, device)?;
            options.subject.assume_correct.extend_from_slice(target.assumed_correct());
            Ok(target)
        })?;
        if setup.signature() != signature || setup.kernel.parameters().len() != signature.arity() {
            let cause = format!("the corpus holds cases of {signature}, which its kernel does not take");
            return Err(Error::new(cause, "run its search again"));
        }
        Ok(Self { options, ..setup })
    }
}

/// A header that knows its domain and its command line.
pub fn header_for(method: &str, signature: &Signature, domain: &Domain) -> Header {
    let mut header = Header::new(method, signature.clone());
    let runs =
        domain.arguments().iter().map(|values| values.runs().iter().map(|run| (*run.start(), *run.end())));
    header.domain = runs.map(Iterator::collect).collect();
    header.ranges = domain.ranges();
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    header.command = ["halfway".to_owned()].into_iter().chain(words).collect();
    header
}

/// The correctly rounded spec of a corpus that has no kernel, or `None` if it records no spec either.
pub fn oracle_without_kernel(header: &Header) -> Result<Option<Oracle>> {
    let Some(spec) = header.written_spec.as_ref().or(header.spec.as_ref()) else { return Ok(None) };
    let names: Vec<_> = header.signature.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    Ok(Some(Oracle::new(parse_formula(spec, &names)?, header.signature.clone(), header.rounding)))
}

/// The file's folder is left out: a corpus is passed on, and the path means nothing elsewhere.
fn source(kernel: &Kernel) -> Source {
    let file_name =
        Path::new(kernel.file_name()).file_name().unwrap_or_default().to_string_lossy().into_owned();
    Source { function: kernel.name().to_owned(), file_name, text: kernel.source().to_owned() }
}

/// The options that would repeat the search, leaving out those that have their default values.
fn options_of(header: &Header, kernel: &Kernel) -> KernelOptions {
    let reference = |source: &Source| format!("{}:{}", source.file_name, source.function);
    let subject = SubjectOptions {
        kernel: reference(&source(kernel)),
        on: header.on.clone(),
        cflags: header.settings.get("cflags").cloned(),
        assume_correct: Vec::new(),
        device_timeout: None,
    };
    let is_default = header.against == EXACT && header.against_kernel.is_none();
    let reference = ReferenceOptions {
        against: (!is_default).then(|| header.against.clone()),
        against_kernel: header.against_kernel.as_ref().map(reference),
        spec: header.written_spec.clone(),
        round: Some(header.rounding).filter(|&rounding| rounding != Default::default()),
        nan_bits: header.nan_bits,
    };
    KernelOptions { subject, reference }
}

/// Stands in for a real device that a corpus names.
#[derive(Debug)]
struct Unopened {
    device: String,
    signature: Signature,
}

impl RealDevice for Unopened {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn run(&self, _: &[&[u128]], _: &mut Vec<u128>) -> std::result::Result<(), RealError> {
        Err(RealError::new(format!(
            "the corpus names the real device `{}`, which reading a corpus never runs; to run it, give it \
             to `halfway check` with --on",
            self.device
        )))
    }
}
