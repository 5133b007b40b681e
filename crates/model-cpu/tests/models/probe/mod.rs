//! Compares models with real devices on the probes of `data/recordings/`, live or from a recording.
//!
//! A recording names its devices on a line `devices NAME...`. Each probe then has a line `probe FUNCTION`
//! and rows of hexadecimal bit patterns: the inputs, `:`, and a result for each device, where `=` repeats
//! the one before.

mod inputs;

use std::collections::HashMap;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::PathBuf;
use std::{env, fs};

use halfway_engine::{Batch, Isa};
use halfway_float::Type;
use halfway_kernel::Kernel;
use halfway_program::lower::Model;
use halfway_program::{LowerError, Program};

/// The rows kept of each probe in a recording.
const RECORDED_ROWS: usize = 32;

/// Says on standard error what a test left out.
pub fn skipped(what: &str) {
    let _ = writeln!(std::io::stderr(), "skipped: {what}");
}

/// The program that the model `device` (`x87+pc53`) runs for a kernel.
pub fn lower(models: &[Model], device: &str, kernel: &Kernel) -> Program {
    try_lower(models, device, kernel).unwrap()
}

/// The same, or the model's refusal.
pub fn try_lower(models: &[Model], device: &str, kernel: &Kernel) -> Result<Program, LowerError> {
    let names: Vec<_> = device.split('+').collect();
    let model = models.iter().find(|model| model.name == names[0]).expect("a model of this crate");
    let graph = kernel.graph().unwrap_or_else(|error| panic!("{error}"));
    model.device(&names[1..]).unwrap().lower(graph)
}

/// A file of probes, one function a line, and the models that are to answer them.
pub struct Probes {
    pub file_name: &'static str,
    pub text: &'static str,
    pub models: &'static [Model],
    /// Whether a device leaves this row of this probe open, given its name and the row's types.
    pub is_open: fn(&str, &str, &[Type], &[u128]) -> bool,
}

/// One probe, with a program for each of several devices.
pub struct Probe {
    pub kernel: Kernel,
    programs: Vec<Program>,
    pub rows: Vec<Vec<u128>>,
    /// For each device, the real result of each row.
    pub results: Vec<Vec<u128>>,
}

impl Probes {
    fn probe(&self, name: &str, devices: &[&str]) -> Probe {
        let line =
            self.text.lines().find(|line| line.contains(&format!(" {name}("))).expect("a probe of this name");
        let kernel =
            Kernel::from_source(self.file_name, line, None).unwrap_or_else(|error| panic!("{error}"));
        let programs = devices.iter().map(|device| lower(self.models, device, &kernel)).collect();
        Probe { kernel, programs, rows: Vec::new(), results: vec![Vec::new(); devices.len()] }
    }

    /// Every probe, with about `count` rows (times `HALFWAY_TEST_SCALE`) on which it is defined.
    pub fn with_rows(&self, devices: &[&str], count: usize) -> Vec<Probe> {
        let scale: usize = env::var("HALFWAY_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
        let lines = self.text.lines().filter(|line| line.ends_with('}'));
        let names = lines.filter_map(|line| line.split('(').next()?.rsplit(' ').next());
        let with_rows = |name| {
            let mut probe = self.probe(name, devices);
            probe.rows = inputs::rows(&probe.types(), count * scale);
            let first = &probe.programs[0];
            probe.rows.retain(|row| first.guards().is_empty() || first.evaluate(row).is_ok());
            probe
        };
        names.map(with_rows).collect()
    }

    /// Whether device number `at` has a model that gives its result on a row.
    fn agrees(&self, probe: &Probe, device: &str, at: usize, row: usize) -> bool {
        let (program, inputs, name) = (&probe.programs[at], &probe.rows[row], probe.kernel.name());
        let (types, result) = (probe.types(), program.signature().result);
        // Which of two NaNs an instruction sees first is the register allocator's choice.
        let nans = types.iter().zip(inputs).filter(|(ty, bits)| ty.is_nan(**bits)).count();
        let ordered = name.starts_with("sub") || name.starts_with("quotient");
        let nan_bits = !name.ends_with("_anynan") && (nans < 2 || ordered);
        program.evaluate(inputs).is_ok_and(|model| result.agree(model, probe.results[at][row], nan_bits))
            || (self.is_open)(device, name, &types, inputs)
    }

    /// Fails with the first disagreement of each probe and device.
    pub fn assert_agreement(&self, devices: &[&str], probes: &[Probe]) {
        let mut faults = String::new();
        for probe in probes {
            assert!(!probe.rows.is_empty(), "{} has no rows", probe.kernel.name());
            for (at, device) in devices.iter().enumerate() {
                let wrong: Vec<_> =
                    (0..probe.rows.len()).filter(|&row| !self.agrees(probe, device, at, row)).collect();
                if let Some(&row) = wrong.first() {
                    let (inputs, real) = (&probe.rows[row], probe.results[at][row]);
                    let model = probe.programs[at].evaluate(inputs).map_err(|error| error.to_string());
                    let (name, count) = (probe.kernel.name(), wrong.len());
                    let _ = writeln!(
                        faults,
                        "{name} on {device}, {count} rows: {inputs:X?} is {real:X}, not {model:X?}"
                    );
                }
            }
        }
        assert!(faults.is_empty(), "the models are wrong:\n{faults}");
    }

    /// Checks that the SIMD engine runs each probe as the scalar evaluator does, on every device that has it.
    pub fn assert_engines_agree(&self, devices: &[&str]) {
        for probe in self.with_rows(&devices[..1], 200) {
            let columns = probe.columns();
            for program in
                devices.iter().filter_map(|device| try_lower(self.models, device, &probe.kernel).ok())
            {
                // `long double` has another format on some devices, but any bit pattern will do here.
                let masks: Vec<_> = program.signature().types().iter().map(|ty| ty.mask()).collect();
                let columns: Vec<Vec<_>> = columns
                    .iter()
                    .zip(masks)
                    .map(|(column, mask)| column.iter().map(|bits| bits & mask).collect())
                    .collect();
                let mut outputs = Vec::new();
                Batch::new(&program, Isa::best())
                    .run(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut outputs);
                for (row, &got) in probe.rows.iter().zip(&outputs[0]) {
                    assert_eq!(got, program.trace(row)[program.result()].bits, "{row:X?} in\n{program}");
                }
            }
        }
    }

    /// Checks the models against a recording.
    pub fn replay(&self, recording: &str) {
        let (mut devices, mut probes) = (Vec::new(), Vec::<Probe>::new());
        for line in recording.lines().filter(|line| !line.starts_with('#')) {
            let words: Vec<_> = line.split_whitespace().collect();
            let bits = |word: &&str| u128::from_str_radix(word, 16).unwrap();
            match words.as_slice() {
                ["devices", names @ ..] => devices = names.to_vec(),
                ["probe", name] => probes.push(self.probe(name, &devices)),
                _ => {
                    let probe = probes.last_mut().expect("a probe before its rows");
                    let (inputs, results) = words.split_at(probe.types().len());
                    probe.rows.push(inputs.iter().map(bits).collect());
                    assert_eq!(results.len(), 1 + devices.len(), "{line}");
                    let mut result = 0;
                    for (column, word) in probe.results.iter_mut().zip(&results[1..]) {
                        result = if *word == "=" { result } else { bits(word) };
                        column.push(result);
                    }
                }
            }
        }
        assert_eq!(
            probes.len(),
            self.with_rows(&devices, 0).len(),
            "run scripts/record-devices: the probes have changed"
        );
        self.assert_agreement(&devices, &probes);
    }

    /// Writes `$HALFWAY_RECORD/NAME.txt`, if that variable is set.
    pub fn record(&self, name: &str, provenance: &str, devices: &[&str], probes: &[Probe]) {
        let Some(folder) = env::var_os("HALFWAY_RECORD") else { return };
        let mut text = format!("# {} on {provenance}.\ndevices {}\n", self.file_name, devices.join(" "));
        for probe in probes {
            let _ = writeln!(text, "probe {}", probe.kernel.name());
            for row in self.telling_rows(probe, devices) {
                let inputs: Vec<_> = probe.rows[row].iter().map(|bits| format!("{bits:X}")).collect();
                let results = probe.results.iter().enumerate().map(|(at, column)| {
                    let repeats = at > 0 && probe.results[at - 1][row] == column[row];
                    if repeats { " =".to_owned() } else { format!(" {:X}", column[row]) }
                });
                let _ = writeln!(text, "{} :{}", inputs.join(" "), results.collect::<String>());
            }
        }
        fs::write(PathBuf::from(folder).join(name).with_extension("txt"), text).unwrap();
    }

    /// Rows of as many kinds as fit, those that a model gets wrong first. A kind is the class of the result
    /// and which devices part from the first.
    fn telling_rows(&self, probe: &Probe, devices: &[&str]) -> Vec<usize> {
        let mut seen: HashMap<_, usize> = HashMap::new();
        let turn = |row: usize| {
            let right = devices.iter().enumerate().all(|(at, device)| self.agrees(probe, device, at, row));
            let first = probe.results[0][row];
            let parting: Vec<_> = probe.results.iter().map(|column| column[row] != first).collect();
            let class = probe.programs[0].signature().result.to_float(first).class();
            let nans: Vec<_> =
                probe.types().iter().zip(&probe.rows[row]).map(|(ty, &bits)| ty.is_nan(bits)).collect();
            let count = seen.entry((right, parting, class, nans)).or_default();
            *count += 1;
            (*count, right, row)
        };
        let mut rows: Vec<_> = (0..probe.rows.len()).map(turn).collect();
        rows.sort_unstable();
        rows.into_iter().take(RECORDED_ROWS).map(|(_, _, row)| row).collect()
    }
}

impl Probe {
    /// Its rows, as one column for each argument.
    pub fn columns(&self) -> Vec<Vec<u128>> {
        (0..self.types().len()).map(|at| self.rows.iter().map(|row| row[at]).collect()).collect()
    }

    /// The types of its arguments.
    pub fn types(&self) -> Vec<Type> {
        self.programs[0].signature().types()
    }
}
