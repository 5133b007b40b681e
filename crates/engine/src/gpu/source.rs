//! The CUDA source of one comparison on one domain.

use std::fmt::Write;
use std::ops::RangeInclusive;

use halfway_program::{Op, Program};

use super::code::{LANES, Writer, literal, type_name};
use super::native;
use crate::cuda::{Cubin, CudaError, Nvrtc};
use crate::lanes::{Inst, Kind, LaneOp, Lanes, Source, Stages};
use crate::real::CudaSource;

/// The number of counters that a program's further outputs may name.
pub const COUNTERS: usize = 256;

/// The threads of a block.
pub(super) const THREADS: u32 = 128;

/// The 32-bit registers that a thread spends on its columns' values. With as many again for the screen, a
/// multiprocessor still holds 16 warps, which hides the latency of arithmetic.
const COLUMN_REGISTERS: usize = 64;

/// A thread takes enough columns for its screen to be this long, so that the loop around it costs little.
const UNROLLED_WORK: usize = 256;

/// The shared memory for the rows' values, in 32-bit words: a third of what any GPU gives a block.
const STAGED_WORDS: usize = 4096;

/// Why a comparison cannot run on the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    /// A library function has not been replaced by its fast form, or software would have to read an irregular format.
    #[error("the kernel has a library function or a conversion that only the CPU can compute")]
    Operation,
    /// The inputs cannot be numbered in 128 bits.
    #[error("the domain has 2^128 inputs or more")]
    Size,
}

/// A comparison, and the inputs on which it is made.
#[derive(Clone, Copy, Debug)]
pub struct Grid<'a> {
    /// Its outputs are two results and a truth value that says where they are unsettled. Two binary64
    /// bounds on the error may follow, the lower first, and then integers below [`COUNTERS`]: each names a
    /// counter to which a disagreement adds one.
    pub program: &'a Program,
    /// The bit patterns of each argument, in order. Inputs are numbered with the last changing fastest.
    pub arguments: &'a [Vec<RangeInclusive<u128>>],
    /// A function that really runs. The program has one more argument for its result.
    pub real: Option<&'a CudaSource>,
    /// Whether two NaNs must have the same bits to agree.
    pub nan_bits: bool,
}

/// A promise about *neighbours*: pairs of results that are normal and next to each other in one binade. With it, those of
/// a quotient are counted without being examined, unless their error may be the largest.
#[derive(Clone, Copy, Debug)]
pub struct Neighbours {
    /// The only counter of such a pair, if the first result is above the second and if it is below.
    pub counters: [usize; 2],
    /// Whether the error is measured from the exact quotient. If not, it is one ulp.
    pub is_exact: bool,
}

/// A [`Grid`] as CUDA source that defines the kernel `halfway_scan`.
#[derive(Clone, Debug)]
pub struct GridSource {
    real: Option<CudaSource>,
    text: String,
    pub(super) columns: u128,
    /// The columns of one thread.
    pub(super) width: usize,
    pub(super) neighbours: Option<Neighbours>,
    work: usize,
}

impl GridSource {
    /// Writes the source for an architecture (90 for `sm_90`).
    pub fn new(grid: &Grid, architecture: u32) -> Result<Self, Unsupported> {
        Self::with_neighbours(grid, architecture, None)
    }

    /// The same, which is faster where many results are off by one.
    pub fn with_neighbours(
        grid: &Grid,
        architecture: u32,
        neighbours: Option<Neighbours>,
    ) -> Result<Self, Unsupported> {
        let sizes: Option<Vec<_>> = grid.arguments.iter().map(|runs| count(runs)).collect();
        let sizes = sizes.ok_or(Unsupported::Size)?;
        let total =
            sizes.iter().try_fold(1u128, |total, &size| total.checked_mul(size)).ok_or(Unsupported::Size)?;
        let first_column = first_column(&sizes);
        let lanes = with_real_call(native::lower(grid.program, grid.nan_bits, architecture), grid);
        let (masks, rest) = lanes.outputs.split_at(4);
        let (details, of_neighbours) = rest.split_at(grid.program.outputs().len() - 3);
        let neighbours = neighbours.filter(|_| !of_neighbours.is_empty());
        let sorting = neighbours.map_or(Vec::new(), |_| [&[masks[0], masks[3]], of_neighbours].concat());
        let stages = Stages::new(&Lanes::needed(&lanes.insts, &[masks, &sorting].concat()), first_column);
        let [screen, settle, sorting] = [0..1, 1..4, 4..stages.inner.outputs.len()]
            .map(|at| Lanes::needed(&stages.inner.insts, &stages.inner.outputs[at]));
        let columns = sizes[first_column..].iter().product();
        let width = width(&stages, &screen, columns);
        let index = if total >> u64::BITS > 0 { Kind::W128 } else { Kind::W64 };
        let mut parts = Parts { grid, sizes, first_column, index, writer: Writer::new(architecture) };
        let functions = [
            parts.stage("Row", &stages.rows, 0..first_column)?,
            parts.stage("Column", &stages.columns, first_column..grid.arguments.len())?,
            parts.inner([&screen, &settle, &sorting], &stages.sources)?,
            parts.examine(&Lanes::needed(&lanes.insts, details))?,
        ];
        let staged = (STAGED_WORDS / words(&stages.rows).max(1)).clamp(1, 4 * THREADS as usize);
        let constants = format!(
            "typedef {} Index;\nconstexpr u32 WIDTH = {width}, STAGED_ROWS = {staged}, COUNTERS = {COUNTERS};\n",
            type_name(index)
        );
        let soft = if parts.writer.is_soft() { include_str!("soft.cuh") } else { "" };
        let head = [include_str!("lanes.cuh"), soft, &constants, &parts.runs(), &parts.writer.definitions];
        Ok(Self {
            real: grid.real.cloned(),
            text: [&head.concat(), &functions.concat(), include_str!("scan.cuh")].concat(),
            columns,
            width,
            neighbours,
            work: screen.insts.iter().map(work).sum(),
        })
    }

    /// The whole source.
    pub fn text(&self) -> String {
        self.text_with(&format!("constexpr u32 THREADS = {THREADS};\n{}", include_str!("ptx.cuh")))
    }

    /// The source with other definitions of `THREADS` and of the instructions, as a test on the host needs.
    pub fn text_with(&self, instructions: &str) -> String {
        const TYPES: &str =
            "typedef unsigned u32;\ntypedef unsigned long long u64;\ntypedef unsigned __int128 u128;";
        let real = self.real.as_ref().map_or("", CudaSource::text);
        format!("{real}namespace halfway_grid {{\n{TYPES}\n{instructions}{}}}\n", self.text)
    }

    /// The machine code for an architecture.
    pub fn compile(&self, compiler: &Nvrtc, architecture: u32) -> Result<Cubin, CudaError> {
        let mut flags = self.real.as_ref().map_or(vec!["-std=c++17", "-w"], CudaSource::flags);
        flags.push("--device-int128");
        let empty_headers = self.real.as_ref().map_or(&[][..], CudaSource::empty_headers);
        compiler.compile_with(&self.text(), architecture, &flags, empty_headers)
    }

    /// The number of inputs in a row.
    pub fn columns(&self) -> u128 {
        self.columns
    }

    /// The number of inputs that one thread takes from each row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Roughly how many instructions each input takes.
    pub fn work(&self) -> usize {
        self.work
    }
}

fn count(runs: &[RangeInclusive<u128>]) -> Option<u128> {
    runs.iter().try_fold(0u128, |count, run| count.checked_add(run.end() - run.start())?.checked_add(1))
}

/// The first of the fewest trailing arguments that give every thread of a block a few columns.
fn first_column(sizes: &[u128]) -> usize {
    let enough = |&first: &usize| sizes[first..].iter().product::<u128>() >= 16 * u128::from(THREADS);
    (0..sizes.len()).rev().find(enough).unwrap_or(0)
}

/// The 32-bit words that a stage hands on.
fn words(stage: &Lanes) -> usize {
    stage.outputs.iter().map(|&reg| stage.insts[reg].kind.bits() as usize / 32).sum()
}

fn work(inst: &Inst) -> usize {
    use halfway_float::Operation::{Div, Sqrt};
    match &inst.op {
        LaneOp::Constant(_) | LaneOp::Input(_) => 0,
        LaneOp::Scalar(Op::Arith(_, native::RULES), _, ty) if ty.width() <= 32 => 1,
        LaneOp::Scalar(..) if inst.kind == Kind::Mask => 1,
        LaneOp::Scalar(Op::Argument(_), ..) | LaneOp::Float(Div | Sqrt, _) => 10,
        LaneOp::Scalar(..) => 200,
        _ => inst.kind.bits().div_ceil(32) as usize,
    }
}

fn width(stages: &Stages, screen: &Lanes, columns: u128) -> usize {
    let by_work = (UNROLLED_WORK / screen.insts.iter().map(work).sum::<usize>().max(1)).next_power_of_two();
    let by_registers = COLUMN_REGISTERS / words(&stages.columns).max(1);
    let by_columns = (columns / u128::from(THREADS)).min(32) as usize;
    1 << by_work.min(by_registers).min(by_columns).max(2).ilog2()
}

/// `lanes` with the argument that stands for a real function's result replaced by a call.
fn with_real_call(lanes: Lanes, grid: &Grid) -> Lanes {
    let (arity, signature) = (grid.arguments.len(), grid.program.signature());
    let types = &signature.types()[..arity];
    let input = |(at, &ty)| Inst { op: LaneOp::Input(at), operands: Vec::new(), kind: Kind::of(ty) };
    let moved = lanes.insts.into_iter().map(|inst| match inst.op {
        LaneOp::Input(at) if at == arity => {
            let call = LaneOp::Scalar(Op::Argument(at), types.to_vec(), signature.parameters[at].ty);
            Inst { op: call, operands: (0..arity).collect(), ..inst }
        }
        _ => Inst { operands: inst.operands.iter().map(|reg| reg + arity).collect(), ..inst },
    });
    let insts = types.iter().enumerate().map(input).chain(moved).collect();
    Lanes { insts, outputs: lanes.outputs.iter().map(|reg| reg + arity).collect(), ..lanes }
}

/// Writes the generated functions.
struct Parts<'a> {
    grid: &'a Grid<'a>,
    sizes: Vec<u128>,
    first_column: usize,
    index: Kind,
    writer: Writer,
}

impl Parts<'_> {
    fn kind(&self, argument: usize) -> Kind {
        Kind::of(self.grid.program.signature().parameters[argument].ty)
    }

    /// Whether an argument's values are read from memory. A real function must never see a constant,
    /// which the compiler would fold by other rules than the GPU's.
    fn has_table(&self, argument: usize) -> bool {
        self.grid.arguments[argument].len() > 1 || self.grid.real.is_some() && self.sizes[argument] == 1
    }

    /// The tables of runs.
    fn runs(&self) -> String {
        let mut text = String::new();
        for (at, runs) in self.grid.arguments.iter().enumerate().filter(|&(at, _)| self.has_table(at)) {
            let kind = self.kind(at);
            let entry = |position: &mut u128, run: &RangeInclusive<u128>| {
                let entry = [*position, run.start() - *position].map(|number| literal(number, kind));
                *position += run.end() - run.start() + 1;
                Some(format!("{{{}}}", entry.join(", ")))
            };
            let entries = runs.iter().scan(0, entry).collect::<Vec<_>>().join(", ");
            let _ = writeln!(text, "__device__ {} runs{at}[][2] = {{{entries}}};", type_name(kind));
        }
        text
    }

    /// Statements that set `xN` for these arguments, from their position `variable`.
    fn decode(&self, arguments: std::ops::Range<usize>, variable: &str) -> String {
        let mut text = String::new();
        for at in arguments.clone() {
            let (kind, runs) = (self.kind(at), &self.grid.arguments[at]);
            let stride = literal(self.sizes[at + 1..arguments.end].iter().product(), self.index);
            let mut position = format!("{variable} / {stride}");
            if at > arguments.start {
                position = format!("{position} % {}", literal(self.sizes[at], self.index));
            }
            let position = format!("({})({position})", type_name(kind));
            let value = match runs.as_slice() {
                _ if self.has_table(at) => format!("nth(runs{at}, {position})"),
                [run] if run.start() == run.end() => literal(*run.start(), kind),
                _ => format!("{} + {position}", literal(*runs[0].start(), kind)),
            };
            let _ = writeln!(text, "    const {} x{at} = {value};", type_name(kind));
        }
        text
    }

    /// The struct `name` of a stage's values, and the function that makes one.
    fn stage(
        &mut self,
        name: &str,
        lanes: &Lanes,
        arguments: std::ops::Range<usize>,
    ) -> Result<String, Unsupported> {
        let field = |(&reg, at): (&usize, usize)| format!("{} v{at}; ", type_name(lanes.insts[reg].kind));
        let fields: String = lanes.outputs.iter().zip(0..).map(field).collect();
        let values: Vec<_> = lanes.outputs.iter().map(|reg| format!("r{reg}a")).collect();
        // A row of up to 16 bytes is then one load.
        let alignment = if name == "Row" { (4 * words(lanes)).next_power_of_two().clamp(4, 16) } else { 0 };
        Ok(format!(
            "struct alignas({alignment}) {name} {{ {fields}}};\nDEVICE {name} {}_at(Index at) {{\n{}{}    return {{{}}};\n}}\n",
            name.to_lowercase(),
            self.decode(arguments, "at"),
            self.writer.statements(lanes, |at, _| format!("x{at}"))?,
            values.join(", "),
        ))
    }

    fn inner(
        &mut self,
        [screen, settle, sorting]: [&Lanes; 3],
        sources: &[Source],
    ) -> Result<String, Unsupported> {
        const INPUTS: &str = "const Row &row, const Column &a, const Column &b";
        let input = |at: usize, lane: char| match sources[at] {
            Source::Row(output) => format!("row.v{output}"),
            Source::Column(output) => format!("{lane}.v{output}"),
        };
        let mut marks = String::new();
        for (name, reg) in ["differ", "nonfinite", "open"].iter().zip(&settle.outputs) {
            for (lane, shift) in LANES.iter().zip(0..) {
                let _ = writeln!(marks, "    if (r{reg}{lane}) {name} |= mark << {shift};");
            }
        }
        let mut sorted = self.writer.statements(sorting, input)?;
        for (lane, shift) in LANES.iter().zip(0..).filter(|_| !sorting.outputs.is_empty()) {
            let values: Vec<_> = sorting.outputs.iter().map(|reg| format!("r{reg}{lane}")).collect();
            let _ = writeln!(sorted, "    sorted.add(mark << {shift}, {});", values.join(", "));
        }
        Ok(format!(
            "constexpr bool SORTS = {sorts};\n\
             template <class Sorted> DEVICE void sort({INPUTS}, u32 mark, Sorted &sorted) {{\n{sorted}}}\n\
             DEVICE bool screen({INPUTS}) {{\n{}    return r{suspect}a | r{suspect}b;\n}}\n\
             DEVICE void settle({INPUTS}, u32 mark, u32 &differ, u32 &nonfinite, u32 &open) {{\n{}{marks}}}\n",
            self.writer.statements(screen, input)?,
            self.writer.statements(settle, input)?,
            suspect = screen.outputs[0],
            sorts = !sorting.outputs.is_empty(),
        ))
    }

    fn examine(&mut self, details: &Lanes) -> Result<String, Unsupported> {
        let mut body = self.decode(0..self.first_column, "row")
            + &self.decode(self.first_column..self.sizes.len(), "column");
        body += &self.writer.statements(details, |at, _| format!("x{at}"))?;
        body += &match details.outputs[..] {
            [low, high, ..] => format!("    low = r{low}a, high = r{high}a;\n"),
            _ => format!("    low = 0, high = {};\n", literal(f64::INFINITY.to_bits().into(), Kind::W64)),
        };
        // An error that is zero may have either sign.
        body += "    low = low << 1 >> 1, high = high << 1 >> 1;\n";
        for reg in details.outputs.iter().skip(2) {
            let _ = writeln!(body, "    atomicAdd(&counters[r{reg}a % COUNTERS], 1u);");
        }
        Ok(format!(
            "DEVICE void examine(Index row, Index column, u64 &low, u64 &high, u32 *counters) {{\n{body}}}\n"
        ))
    }
}
