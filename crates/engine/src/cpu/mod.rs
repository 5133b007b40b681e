//! Running lane code on this processor, with the widest vectors that it has.

#[cfg(all(target_arch = "x86_64", unix))]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx2_blocks;
#[cfg(all(target_arch = "x86_64", unix))]
mod avx512;
mod batch;
mod column;
#[cfg(all(target_arch = "x86_64", unix))]
mod compiled;
mod interpreter;
mod marks;
mod real;
mod scan;
#[cfg(all(target_arch = "x86_64", unix))]
mod x86;
#[cfg(target_arch = "x86_64")]
mod x87;

use std::fmt;
use std::ops::Range;

pub use batch::Batch;
pub use column::Column;
pub use marks::Marks;
pub use scan::Scan;

use crate::lanes::{Kind, LaneOp, Lanes};

/// Code runs on a multiple of this many lanes: one word of mask bits.
const GROUP: usize = 64;

/// A way to run lane code that this processor supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// An interpreter of blocks of lanes, in plain Rust.
    Portable,
    /// The same, compiled for AVX2, FMA and F16C.
    Avx2Interpreted,
    /// Machine code for those, generated for each program, even where that is slower.
    Avx2Generated,
    /// The one of those two that suits the program.
    Avx2,
    /// Machine code for AVX-512, generated for each program.
    Avx512,
}

impl Isa {
    /// Every way, the fastest last.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let (avx2, avx512) = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("fma") && has!("f16c") && has!("popcnt");
            let groups = has!("avx512dq") && has!("avx512bw") && has!("avx512vl") && has!("avx512cd");
            (avx2, avx2 && has!("avx512f") && groups && cfg!(unix))
        };
        #[cfg(not(target_arch = "x86_64"))]
        let (avx2, avx512) = (false, false);
        let levels = [
            (Level::Portable, true),
            (Level::Avx2Interpreted, avx2),
            (Level::Avx2Generated, avx2),
            (Level::Avx2, avx2),
            (Level::Avx512, avx512),
        ];
        levels.into_iter().filter(|&(_, present)| present).map(|(level, _)| Self(level)).collect()
    }

    /// The one that the environment variable `HALFWAY_ISA` names, if this processor has it; else the
    /// fastest.
    pub fn best() -> Self {
        let (all, wanted) = (Self::available(), std::env::var("HALFWAY_ISA").unwrap_or_default());
        all.iter().copied().find(|isa| isa.name() == wanted).unwrap_or(all[all.len() - 1])
    }

    /// As `HALFWAY_ISA` takes it.
    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Portable => "portable",
            Level::Avx2Interpreted => "avx2-interpreted",
            Level::Avx2Generated => "avx2-generated",
            Level::Avx2 => "avx2",
            Level::Avx512 => "avx512",
        }
    }

    /// Machine code for some lane code, unless that is to be interpreted.
    #[cfg(all(target_arch = "x86_64", unix))]
    fn generate(self, lanes: &Lanes, per_row: &[bool]) -> Option<compiled::Function> {
        match self.0 {
            _ if lanes.has_scalar() => None,
            Level::Portable | Level::Avx2Interpreted => None,
            Level::Avx2 | Level::Avx2Generated => {
                avx2::function(lanes, per_row, self.0 == Level::Avx2Generated)
            }
            Level::Avx512 => Some(avx512::function(lanes, per_row)),
        }
    }

    /// Whether each instruction can round in its own direction.
    fn has_modes(self) -> bool {
        self.0 == Level::Avx512
    }

    fn has_half(self) -> bool {
        self.0 >= Level::Avx2Interpreted
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The part of a grid that code runs on. The outputs hold its rows one after another.
#[derive(Clone, Debug)]
struct Window {
    rows: Range<usize>,
    first_lane: usize,
    /// A multiple of [`GROUP`].
    lanes: usize,
}

impl Window {
    /// The first `count` lanes of one row.
    fn row(count: usize) -> Self {
        Self { rows: 0..1, first_lane: 0, lanes: count.next_multiple_of(GROUP) }
    }
}

#[derive(Clone, Debug)]
enum Backend {
    Interpreted(interpreter::Interpreter),
    #[cfg(all(target_arch = "x86_64", unix))]
    Compiled(compiled::Compiled),
}

/// Lane code that is ready to run, with the columns that it writes.
#[derive(Clone, Debug)]
struct Code {
    backend: Backend,
    /// For each input that is read: its position, its kind, and whether it has one value a row.
    reads: Vec<(usize, Kind, bool)>,
    outputs: Vec<Column>,
}

impl Code {
    fn new(lanes: &Lanes, per_row: impl Fn(usize) -> bool, isa: Isa) -> Self {
        let mut lanes = lanes.clone();
        let mut reads = Vec::new();
        for inst in &mut lanes.insts {
            if let LaneOp::Input(at) = &mut inst.op {
                reads.push((*at, inst.kind, per_row(*at)));
                *at = reads.len() - 1;
            }
        }
        let per_row: Vec<_> = reads.iter().map(|&(.., per_row)| per_row).collect();
        let outputs = lanes.outputs.iter().map(|&reg| Column::new(lanes.insts[reg].kind)).collect();
        // A system that forbids executable memory gets the interpreter too.
        #[cfg(all(target_arch = "x86_64", unix))]
        if let Some(function) = isa.generate(&lanes, &per_row)
            && let Ok(compiled) = compiled::Compiled::new(function, &per_row)
        {
            return Self { backend: Backend::Compiled(compiled), reads, outputs };
        }
        Self {
            backend: Backend::Interpreted(interpreter::Interpreter::new(lanes, per_row, isa)),
            reads,
            outputs,
        }
    }

    fn run<'a>(&mut self, input: impl Fn(usize) -> &'a Column, window: &Window) {
        assert!(window.lanes.is_multiple_of(GROUP));
        if window.lanes == 0 || window.rows.is_empty() {
            return;
        }
        self.outputs.iter_mut().for_each(|column| column.resize(window.rows.len() * window.lanes));
        let inputs = self.reads.iter().map(|&(at, kind, per_row)| {
            let (column, end) =
                (input(at), if per_row { window.rows.end } else { window.first_lane + window.lanes });
            assert!(column.kind() == kind && end <= column.capacity(), "input {at} does not fit the code");
            column
        });
        match &mut self.backend {
            Backend::Interpreted(interpreter) => {
                interpreter.run(&inputs.collect::<Vec<_>>(), window, &mut self.outputs)
            }
            #[cfg(all(target_arch = "x86_64", unix))]
            #[allow(unsafe_code)]
            // SAFETY: an `Isa` exists only for what the processor has, and the kind and the length of
            // every input and output was checked or set above.
            Backend::Compiled(compiled) => unsafe { compiled.run(inputs, window, &mut self.outputs) },
        }
    }
}
