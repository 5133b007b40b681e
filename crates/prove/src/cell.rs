//! A subdomain: a range for each argument, and conditions on values that the kernel or its spec computes.

use halfway_float::{Float, Type};
use halfway_program::Predicate;
use halfway_search::{Domain, Values};

use crate::numbers::{Interval, Real};

/// Consecutive values of one argument: finite ones of one sign, one infinity, or the NaNs.
///
/// An integer's position is its value. A float's is its rank, complemented if it is negative, so that
/// -0 comes just before +0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub ty: Type,
    pub first: i128,
    pub last: i128,
}

impl Span {
    /// Spans that cover `values`. If those hold any NaN, one span stands for every NaN.
    pub fn cover(values: &Values) -> Vec<Self> {
        let ty = values.ty();
        let span = |first, last| Self { ty, first, last };
        let Type::Float(format) = ty else {
            return values.ordinals().iter().map(|range| span(*range.start(), *range.end())).collect();
        };
        let has_zero = |negative| values.contains(Float::zero(format, negative).bits());
        let top = Float::largest(format, false).ordinal();
        let classes = [
            (!(top + 1), !(top + 1)),
            (!top, if has_zero(true) { -1 } else { -2 }),
            (if has_zero(false) { 0 } else { 1 }, top),
            (top + 1, top + 1),
        ];
        let mut spans = Vec::new();
        for range in values.ordinals() {
            let (start, end) = range.into_inner();
            let (first, last) = (start - i128::from(start <= 0), end - i128::from(end < 0));
            let parts = classes.iter().map(|&(low, high)| span(first.max(low), last.min(high)));
            spans.extend(parts.filter(|part| part.first <= part.last));
        }
        let nan = Float::nan(format).ordinal();
        spans.extend(values.has_nan().then(|| span(nan, nan)));
        spans
    }

    pub fn position(ty: Type, bits: u128) -> i128 {
        match ty {
            Type::Int(int) => int.value(bits),
            Type::Float(format) => {
                let value = Float::from_bits(format, bits);
                if value.is_negative() { !(value.rank() as i128) } else { value.rank() as i128 }
            }
        }
    }

    pub fn bits(self, position: i128) -> u128 {
        match self.ty {
            Type::Int(int) => int.wrap(position),
            Type::Float(format) => {
                Float::from_rank(format, position < 0, position.max(!position) as u128).bits()
            }
        }
    }

    pub fn len(self) -> u128 {
        self.last.abs_diff(self.first) + 1
    }

    pub fn has(self, position: i128) -> bool {
        (self.first..=self.last).contains(&position)
    }

    pub fn is_nan(self) -> bool {
        self.ty.is_nan(self.bits(self.first))
    }

    /// `None` unless the values are finite.
    pub fn range(self) -> Option<Interval> {
        let end = |position| Real::of(self.ty, self.bits(position));
        Some(Interval { low: end(self.first)?, high: end(self.last)? })
    }

    /// Two parts that meet at the roundest position near the middle: the start of a binade, if there is one.
    pub fn halves(self) -> Option<[Self; 2]> {
        let several_binades = self
            .ty
            .format()
            .map(|format| format.fraction_bits())
            .filter(|&bits| self.first >> bits != self.last >> bits);
        let (low, high) = match several_binades {
            Some(bits) => {
                let middle = ((self.first >> bits) + (self.last >> bits) + 1) >> 1 << bits;
                (middle - 1, middle)
            }
            None if self.first == self.last => return None,
            None => (self.first + (self.len() / 4) as i128, self.last - (self.len() / 4) as i128),
        };
        let start =
            if low < 0 && high >= 0 { 0 } else { high >> (low ^ high).ilog2() << (low ^ high).ilog2() };
        Some([Self { last: start - 1, ..self }, Self { first: start, ..self }])
    }

    /// About the logarithm of the width relative to the magnitude.
    pub fn breadth(self) -> i64 {
        let digits = match self.ty {
            Type::Float(format) => format.fraction_bits(),
            Type::Int(_) => (self.first.unsigned_abs().max(self.last.unsigned_abs()) | 1).ilog2(),
        };
        i64::from(self.len().ilog2()) - i64::from(digits)
    }

    /// As `--range` takes it, after the name.
    pub fn text(self) -> String {
        let end = |position| match self.ty {
            Type::Int(_) => format!("{position}"),
            Type::Float(_) => format!("0x{:01$X}", self.bits(position), self.ty.width().div_ceil(4) as usize),
        };
        let descends = self.ty.format().is_some() && self.first < 0;
        let (from, to) = if descends { (self.last, self.first) } else { (self.first, self.last) };
        match self.len() {
            _ if self.is_nan() => "nan".to_owned(),
            1 => end(from),
            _ => format!("{}..={}", end(from), end(to)),
        }
    }
}

/// A real number that depends on the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantity {
    /// The value of this node of the program.
    Node(usize),
    /// Its value before rounding. For a comparison, the difference of the operands; for a shift, a mask
    /// or a cast, the integer that is worked out on the way.
    Unrounded(usize),
    /// The value of the first node less that of the second.
    Apart(usize, usize),
    /// The value of this term of the spec.
    Term(usize),
    /// The difference of the operands of this term.
    Difference(usize),
}

/// The condition that a quantity lies on one side of a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cut {
    pub quantity: Quantity,
    /// Whether the quantity is below the threshold, or above.
    pub below: bool,
    /// Whether it may not equal the threshold.
    pub strict: bool,
    pub threshold: Real,
}

impl Cut {
    pub fn less(quantity: Quantity, threshold: Real) -> Self {
        Self { quantity, below: true, strict: true, threshold }
    }

    pub fn greater(quantity: Quantity, threshold: Real) -> Self {
        Self { below: false, ..Self::less(quantity, threshold) }
    }

    /// The condition that holds where this one does not.
    pub fn opposite(self) -> Self {
        Self { below: !self.below, strict: !self.strict, ..self }
    }
}

impl std::fmt::Display for Cut {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let predicate = match (self.below, self.strict) {
            (true, true) => Predicate::Less,
            (true, false) => Predicate::LessEqual,
            (false, true) => Predicate::Greater,
            (false, false) => Predicate::GreaterEqual,
        };
        match self.quantity {
            Quantity::Node(at) => write!(f, "%{at}"),
            Quantity::Unrounded(at) => write!(f, "unrounded(%{at})"),
            Quantity::Apart(at, other) => write!(f, "%{at} - %{other}"),
            Quantity::Term(at) => write!(f, "term({at})"),
            Quantity::Difference(at) => write!(f, "difference({at})"),
        }?;
        write!(f, " {} {}", predicate.symbol(), self.threshold)
    }
}

/// The inputs in a box that meet some conditions.
#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub spans: Vec<Span>,
    pub cuts: Vec<Cut>,
    /// The number of splits that led to it.
    pub depth: u32,
    /// Whether expanding about the centre did better, here or in the cell that this came from.
    pub centred: bool,
}

impl Cell {
    /// A domain is not cut into more boxes than this to begin with.
    const MOST_ROOTS: usize = 1 << 14;

    /// Boxes that cover a domain; `None` if it takes too many.
    pub fn cover(domain: &Domain) -> Option<Vec<Self>> {
        let mut boxes = vec![Vec::new()];
        for spans in domain.arguments().iter().map(Span::cover) {
            (boxes.len() * spans.len() <= Self::MOST_ROOTS).then_some(())?;
            boxes = boxes
                .iter()
                .flat_map(|start| spans.iter().map(|&span| [&start[..], &[span]].concat()))
                .collect();
        }
        Some(
            boxes
                .into_iter()
                .map(|spans| Self { spans, cuts: Vec::new(), depth: 0, centred: false })
                .collect(),
        )
    }

    /// The number of inputs in the box, roughly.
    pub fn size(&self) -> f64 {
        self.spans.iter().map(|span| span.len() as f64).product()
    }

    /// Whether the box holds at most `most` inputs, which [`Cell::inputs`] can list.
    pub fn is_small(&self, most: f64) -> bool {
        self.size() <= most && !self.spans.iter().any(|span| span.is_nan())
    }

    /// Every input of a small box.
    pub fn inputs(&self) -> impl Iterator<Item = Vec<u128>> {
        (0..self.size() as u128).map(|mut index| {
            let digit = |span: &Span| {
                let offset = index % span.len();
                index /= span.len();
                span.bits(span.first + offset as i128)
            };
            self.spans.iter().map(digit).collect()
        })
    }

    pub fn bisect(&self, argument: usize) -> Option<[Self; 2]> {
        Some(self.spans[argument].halves()?.map(|half| {
            let mut child = Self { depth: self.depth + 1, ..self.clone() };
            child.spans[argument] = half;
            child
        }))
    }

    pub fn cut(&self, cut: Cut) -> [Self; 2] {
        [cut, cut.opposite()].map(|side| Self {
            cuts: [&self.cuts[..], &[side]].concat(),
            depth: self.depth + 1,
            ..self.clone()
        })
    }
}
