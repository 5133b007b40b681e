//! Hoisting. A scan runs over a grid: some inputs change from row to row, the others from column to
//! column. What depends on only one of the two is computed once for each row, or for each column.

use super::emit::Emitter;
use super::{Kind, LaneOp, Lanes, Reg};

/// Where an input of the inner loop comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// This output of the row stage.
    Row(usize),
    /// This output of the column stage.
    Column(usize),
}

/// Lane code in three parts.
#[derive(Clone, Debug)]
pub struct Stages {
    /// Runs over the rows. It keeps the numbers of the original inputs.
    pub rows: Lanes,
    /// Runs over the columns. It keeps the numbers of the original inputs.
    pub columns: Lanes,
    /// Runs over the grid, and has the original outputs.
    pub inner: Lanes,
    /// The inputs of `inner`.
    pub sources: Vec<Source>,
}

const ROW: u8 = 1;
const COLUMN: u8 = 2;

impl Stages {
    /// Splits `lanes`, whose inputs from `first_column` on change from column to column.
    pub fn new(lanes: &Lanes, first_column: usize) -> Self {
        let mut varies: Vec<u8> = Vec::new();
        for inst in &lanes.insts {
            varies.push(match inst.op {
                LaneOp::Input(at) => [ROW, COLUMN][usize::from(at >= first_column)],
                _ => inst.operands.iter().fold(0, |all, &reg| all | varies[reg]),
            });
        }
        let mut split = Split {
            outer: Emitter::default(),
            inner: Emitter::default(),
            cuts: Default::default(),
            sources: Vec::new(),
        };
        let (mut outer, mut inner): (Vec<Reg>, Vec<Option<Reg>>) = (Vec::new(), Vec::new());
        for (reg, inst) in lanes.insts.iter().enumerate() {
            let operands: Vec<_> = inst.operands.iter().map(|&reg| outer[reg]).collect();
            outer.push(split.outer.emit(inst.op.clone(), &operands, inst.kind));
            // With a single row, nothing is gained by storing the columns' values.
            let stays = varies[reg] == ROW | COLUMN || first_column == 0 && !inst.operands.is_empty();
            let made = (stays || matches!(inst.op, LaneOp::Constant(_))).then(|| {
                let mut fetch =
                    |&reg: &Reg| *inner[reg].get_or_insert_with(|| split.cut(outer[reg], varies[reg]));
                let operands: Vec<_> = inst.operands.iter().map(&mut fetch).collect();
                split.inner.emit(inst.op.clone(), &operands, inst.kind)
            });
            inner.push(made);
        }
        let fetch = |&reg: &Reg| inner[reg].unwrap_or_else(|| split.cut(outer[reg], varies[reg]));
        let outputs: Vec<_> = lanes.outputs.iter().map(fetch).collect();
        let [rows, columns] = split.cuts.map(|cuts| Lanes::needed(&split.outer.insts, &cuts));
        Self { rows, columns, inner: Lanes::needed(&split.inner.insts, &outputs), sources: split.sources }
    }
}

struct Split {
    outer: Emitter,
    inner: Emitter,
    /// The values that the row stage and the column stage hand on.
    cuts: [Vec<Reg>; 2],
    sources: Vec<Source>,
}

impl Split {
    /// Makes a hoisted value an input of the inner loop. A mask travels as a word.
    fn cut(&mut self, reg: Reg, varies: u8) -> Reg {
        let kind = self.outer.kind(reg);
        let stored = kind.max(Kind::W32);
        let cuts = &mut self.cuts[usize::from(varies == COLUMN)];
        self.sources.push(if varies == COLUMN {
            Source::Column(cuts.len())
        } else {
            Source::Row(cuts.len())
        });
        cuts.push(self.outer.resize(reg, stored));
        let input = self.inner.emit(LaneOp::Input(self.sources.len() - 1), &[], stored);
        match kind {
            Kind::Mask => self.inner.compare_bits_with(halfway_program::Predicate::NotEqual, input, 0),
            _ => input,
        }
    }
}
