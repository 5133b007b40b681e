//! Compares a model with its real compiler on random kernels.
//!
//! A kernel on which they differ is a failure, unless the model declared that the compiler's choice cannot be
//! known. A kernel's results on all the rows are compared as one digest, which is also all that a recording
//! keeps of them. A recording holds the kernels themselves, each under a line `// kernel NAME TYPE DIGEST`.

mod binary;
mod generate;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::{env, fmt, fs};

use fastrand::Rng;
pub use generate::{Case, case, includes};
use halfway_float::{Float, Format, IntType};
use halfway_kernel::Kernel;
use halfway_program::lower::Model;
use halfway_program::{Evidence, Program, Topic};

/// A product's rounding changes its sum on about one row in four. Even if later operations hide that nine
/// times in ten, this many rows show it with a chance of 1 - (39/40)^128, or 96%.
pub const ROWS: usize = 128;

/// The kernels of one compilation.
pub const BATCH: usize = 100;

const MARK: &str = "// kernel ";

impl Case {
    pub fn format(&self) -> Format {
        if self.is_double { Format::F64 } else { Format::F32 }
    }

    pub fn type_name(&self) -> &'static str {
        if self.is_double { "double" } else { "float" }
    }

    /// The kernel and its real results, as a recording holds them.
    pub fn entry(&self, results: impl IntoIterator<Item = u64>) -> String {
        format!("{MARK}{} {} {:016X}\n{}", self.name, self.type_name(), self.digest(results), self.source)
    }

    /// FNV-1a over the results, in which all NaNs are alike.
    fn digest(&self, results: impl IntoIterator<Item = u64>) -> u64 {
        let bits =
            |bits: u64| if Float::from_bits(self.format(), bits.into()).is_nan() { u64::MAX } else { bits };
        let bytes = results.into_iter().flat_map(|result| bits(result).to_le_bytes());
        bytes.fold(0xCBF2_9CE4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
    }
}

/// The arguments `a`, `b`, `c`, `d` and `n`. Most floats have full significands and like sizes, so that
/// products are inexact and sums cancel. Some are so large or small that even doubling or halving is inexact.
pub fn rows(format: Format) -> Vec<[u64; 5]> {
    let mut rng = Rng::with_seed(754);
    let mut row = |at: usize| {
        let mut values = [0; 5];
        for value in &mut values[..4] {
            let field = match at % 16 {
                0 if rng.bool() => rng.u32(0..3),
                1 if rng.bool() => format.top_exponent_field() - 1,
                _ => (format.bias() + rng.i32(-2..2)) as u32,
            };
            *value = Float::from_fields(format, rng.bool(), field, rng.u128(..) & format.fraction_mask())
                .bits() as u64;
        }
        values[4] = IntType::I32.wrap(if rng.bool() { rng.i128(-4..5) } else { rng.i128(-300..300) }) as u64;
        values
    };
    (0..ROWS).map(&mut row).collect()
}

/// The seeds of a run: `usual` of them times `HALFWAY_TEST_SCALE`, unless `HALFWAY_SEEDS` is `FIRST..END`.
pub fn seeds(usual: u64) -> Range<u64> {
    let scale: u64 = env::var("HALFWAY_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let Ok(range) = env::var("HALFWAY_SEEDS") else { return 0..usual * scale };
    let (first, end) = range.split_once("..").expect("HALFWAY_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Prints how a model fares on a recording, and fails on an undeclared difference.
pub fn judge(models: &[Model], device: &str, recording: &str) {
    let mut tally = Tally::new(models, device);
    for entry in recording.split(MARK).skip(1) {
        let (header, source) = entry.split_once('\n').unwrap();
        let [name, ty, digest] = header.split(' ').collect::<Vec<_>>()[..] else { panic!("{header}") };
        let case = Case { name: name.to_owned(), is_double: ty == "double", source: source.to_owned() };
        tally.add(&case, u64::from_str_radix(digest, 16).unwrap());
    }
    println!("{}", recording.lines().next().unwrap());
    tally.conclude();
}

/// Judges a model by its real device, which `record` runs. The recording is kept in `$HALFWAY_RECORD`, or
/// taken from the file `$HALFWAY_REPLAY` in place of the device, if those are set.
pub fn campaign(models: &[Model], device: &str, record: impl FnOnce(Range<u64>) -> String) {
    let recording = match env::var_os("HALFWAY_REPLAY") {
        Some(file) => fs::read_to_string(file).unwrap(),
        None => record(seeds(5000)),
    };
    if let Some(folder) = env::var_os("HALFWAY_RECORD") {
        fs::write(PathBuf::from(folder).join(format!("random_{device}.txt")), &recording).unwrap();
    }
    judge(models, device, &recording);
}

/// How one model has fared.
struct Tally {
    device: String,
    model: Model,
    kernels: usize,
    /// Kernels for which the model gave its results with no assumption about the compiler.
    certain: usize,
    /// Those of them whose results on the rows change when contraction is turned off.
    telling: usize,
    /// Kernels with an assumption, and those of them on which it was wrong.
    assumed: usize,
    assumed_wrongly: usize,
    /// How often each cause of an assumption, and each refusal, came up.
    causes: BTreeMap<String, usize>,
    refusals: BTreeMap<String, usize>,
    failures: Vec<String>,
}

impl Tally {
    fn new(models: &[Model], device: &str) -> Self {
        let name = device.split('+').next();
        Self {
            device: device.to_owned(),
            model: *models.iter().find(|model| Some(model.name) == name).expect("a model of this crate"),
            kernels: 0,
            certain: 0,
            telling: 0,
            assumed: 0,
            assumed_wrongly: 0,
            causes: BTreeMap::new(),
            refusals: BTreeMap::new(),
            failures: Vec::new(),
        }
    }

    /// The model's program for a kernel, and the same with no contraction.
    fn lower(&self, case: &Case) -> Result<[Program; 2], String> {
        let device = self.model.device(&self.device.split('+').skip(1).collect::<Vec<_>>()).unwrap();
        let is_cuda = device.platform().cuda_arch.is_some();
        let (file, text) =
            (if is_cuda { "random.cu" } else { "random.c" }, includes(is_cuda).to_owned() + &case.source);
        let first_line =
            |error: halfway_kernel::Diagnostic| error.to_string().lines().next().unwrap().to_owned();
        let lowered = Kernel::from_source_for(file, &text, Some(&case.name), &device.platform())
            .and_then(|kernel| kernel.graph().cloned())
            .map_err(first_line)
            .and_then(|graph| Ok((device.lower(&graph).map_err(|error| error.message)?, graph)));
        binary::confirm(case, (file, &text), &self.device, lowered.as_ref().ok().map(|(program, _)| program));
        let (program, mut graph) = lowered?;
        graph.exprs.iter_mut().for_each(|expr| expr.site.contraction_off = true);
        Ok([program, device.lower(&graph).unwrap()])
    }

    /// Judges the model by the digest of a kernel's real results.
    fn add(&mut self, case: &Case, real: u64) {
        self.kernels += 1;
        let [program, unfused] = match self.lower(case) {
            Ok(programs) => programs,
            Err(refusal) => return *self.refusals.entry(refusal).or_default() += 1,
        };
        let rows = rows(case.format());
        let run = |program: &Program, row: &[u64; 5]| {
            program.evaluate(&row.map(u128::from)).ok().map(|bits| bits as u64)
        };
        let results: Option<Vec<u64>> = rows.iter().map(|row| run(&program, row)).collect();
        let modelled = results.map(|results| case.digest(results));
        let doubts: Vec<_> =
            program.assumptions.iter().filter(|one| *one.topic() == Topic::Compiler).collect();
        if doubts.is_empty() {
            self.certain += 1;
            let tells = |row| case.digest(run(&program, row)) != case.digest(run(&unfused, row));
            self.telling += usize::from(program.nodes() != unfused.nodes() && rows.iter().any(tells));
            if modelled != Some(real) {
                self.failures.push(format!("// {} differs on {}:\n{}", case.name, self.device, case.source));
            }
            return;
        }
        assert_eq!(program.evidence, Evidence::Hypothesis, "{}", case.source);
        self.assumed += 1;
        self.assumed_wrongly += usize::from(modelled != Some(real));
        for doubt in doubts {
            let cause =
                doubt.sentence().rsplit("although ").next().and_then(|rest| rest.split([';', '(']).next());
            *self.causes.entry(cause.unwrap().trim().to_owned()).or_default() += 1;
        }
    }

    /// Prints the figures, and fails on an undeclared difference. A model that refuses or doubts nearly
    /// everything would have none, so that fails too.
    fn conclude(&self) {
        println!("{self}");
        let mut failures = self.failures.clone();
        failures.sort_by_key(String::len);
        assert!(failures.is_empty(), "undeclared differences, the shortest first:\n{}", failures.join("\n"));
        assert!(3 * self.certain > self.kernels, "too few kernels were judged:\n{self}");
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = |count: usize| format!("{count} ({:.1}%)", 100.0 * count as f64 / self.kernels as f64);
        writeln!(
            f,
            "{}: {} kernels, {} undeclared differences",
            self.device,
            self.kernels,
            self.failures.len()
        )?;
        writeln!(
            f,
            "  no assumption: {}, of which contraction changes {}",
            share(self.certain),
            self.telling
        )?;
        writeln!(f, "  an assumption: {}, of which {} differ", share(self.assumed), self.assumed_wrongly)?;
        self.causes.iter().try_for_each(|(cause, count)| writeln!(f, "    {count:5} {cause}"))?;
        writeln!(f, "  refused: {}", share(self.refusals.values().sum()))?;
        self.refusals.iter().try_for_each(|(cause, count)| writeln!(f, "    {count:5} {cause}"))
    }
}
