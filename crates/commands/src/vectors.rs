//! Makes test vectors for an operation or a function, with no kernel.

use halfway_float::{Parameter, Signature, Type};
use halfway_kernel::parse_formula;
use halfway_oracle::Oracle;
use halfway_program::formula::Formula;
use halfway_vectors::{Export, Generated, Row, SingleOperation, VectorWriter, generate};

pub use crate::export::{Outcome, OutputFormat};
use crate::words::{count, spec_text};
use crate::{Destination, Error, ErrorKind, Observer, Overflow, Result, Rounding, stored};

/// The names of the operations that a spec writes with a symbol.
const OPERATIONS: [(&str, &str); 5] =
    [("add", "a + b"), ("sub", "a - b"), ("mul", "a * b"), ("div", "a / b"), ("convert", "a")];

/// The vectors to make.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// A formula in `x`, `y` and `z`, or in `a`, `b` and `c`; or the name of a function, or `add`, `sub`, `mul`,
    /// `div` or `convert`.
    pub formula: String,
    /// The type of the arguments: a format such as `f32`, or an integer such as `i64`.
    pub format: String,
    /// The type of the result, if it is another.
    pub to: Option<String>,
    /// How the results are rounded.
    pub round: Rounding,
    /// What becomes of one that is too large; by default what a cast to its type does.
    pub overflow: Option<Overflow>,
    /// The number of vectors; 10,000 by default.
    pub count: usize,
    /// Their form; TestFloat's by default.
    pub form: OutputFormat,
    /// Whether to leave out the results.
    pub inputs_only: bool,
    /// The function that a test calls; by default the one of C's library, or `f`.
    pub function: Option<String>,
}

impl Request {
    /// Vectors for `formula` in a format, rounded to nearest.
    pub fn new(formula: impl Into<String>, format: impl Into<String>) -> Self {
        Self {
            formula: formula.into(),
            format: format.into(),
            to: None,
            round: Rounding::NearestEven,
            overflow: None,
            count: 10_000,
            form: OutputFormat::TestFloat,
            inputs_only: false,
            function: None,
        }
    }

    /// The formula, and the fewest arguments that it can be read with.
    fn read_formula(&self) -> Result<(Formula, &'static [&'static str])> {
        const NAMES: [&[&str]; 6] =
            [&["x"], &["a"], &["x", "y"], &["a", "b"], &["a", "b", "c"], &["x", "y", "z"]];
        let named = OPERATIONS.iter().find(|(name, _)| *name == self.formula.trim());
        let text = named.map_or(self.formula.as_str(), |(_, formula)| formula);
        let read =
            |names: &'static [&'static str]| parse_formula(text, names).map(|formula| (formula, names));
        let found = NAMES.into_iter().find_map(|names| read(names).ok());
        Ok(found.map_or_else(|| read(NAMES[NAMES.len() - 1]), Ok)?)
    }

    fn oracle(&self) -> Result<Oracle> {
        let (formula, names) = self.read_formula()?;
        let ty = type_named(&self.format)?;
        let result = self.to.as_deref().map_or(Ok(ty), type_named)?;
        let parameters = names.iter().map(|&name| Parameter { name: name.to_owned(), ty }).collect();
        Ok(Oracle::new(formula, Signature { parameters, result }, self.round).with_overflow(self.overflow))
    }
}

fn type_named(name: &str) -> Result<Type> {
    Type::from_name(name).filter(|ty| ty.width() > 1).ok_or_else(|| {
        let remedy =
            "write a format such as f16, bf16, f32, f64, f80, f128 or e5p8, or an integer such as i32 or u64";
        Error::new(ErrorKind::Request, format_args!("unknown format `{name}`"), remedy)
    })
}

fn make(oracle: &Oracle, wanted: usize, observer: &dyn Observer) -> Result<Vec<Generated>> {
    let made = generate(oracle, wanted, || observer.go_on())?;
    if made.len() < wanted {
        observer.tell(format_args!("writing {} vectors, which are all that were found", count(made.len())));
    }
    Ok(made)
}

/// The vectors of [`vectors`], and their types.
#[doc(hidden)]
pub fn arrays(request: &Request, observer: &dyn Observer) -> Result<(Signature, Vec<Generated>)> {
    let oracle = request.oracle()?;
    Ok((oracle.signature().clone(), make(&oracle, request.count, observer)?))
}

/// Writes vectors that are chosen by class, the most telling first. The same request gives the same vectors.
pub fn vectors(request: &Request, to: Destination, observer: &dyn Observer) -> Result<Outcome> {
    let oracle = request.oracle()?;
    let signature = oracle.signature();
    let mut export = Export {
        name: stored::library_name(&oracle).unwrap_or_else(|| "f".to_owned()),
        function: request.function.clone(),
        signature: signature.clone(),
        provenance: vec![
            "Cases from `halfway vectors`.".to_owned(),
            format!("Right results: {}.", spec_text(oracle.formula().text(), request.round)),
        ],
        operation: SingleOperation::of(oracle.formula(), signature.arity(), request.round),
        dynamic_rounding: request.round,
        nan_bits: false,
        has_tolerance: false,
        inputs_only: request.inputs_only || request.form == OutputFormat::Wc,
        count: request.count as u64,
    };
    // A form that cannot hold these vectors, and a bad path, are refused before the work.
    VectorWriter::new(request.form, &export)?;
    let to = to.reserve(&[])?;
    let made = make(&oracle, request.count, observer)?;
    export.count = made.len() as u64;
    let mut writer = VectorWriter::new(request.form, &export)?;
    to.write(|mut out| {
        for vector in &made {
            let (want, flags) = (vector.right.bits, Some(vector.right.flags));
            writer.write(&Row { inputs: &vector.inputs, want, flags, ..Row::default() }, &mut out)?;
        }
        Ok(writer.finish(&mut out)?)
    })?;
    Ok(Outcome { written: export.count })
}
