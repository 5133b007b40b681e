//! Cases, one at a time and in columns.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use halfway_float::Flags;
use serde::{Deserialize, Serialize};

/// An input and the two results for it. Cases are ordered by the bit patterns of their inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Case {
    /// One bit pattern for each argument.
    pub inputs: Vec<u128>,
    /// The result of the kernel.
    pub got: u128,
    /// The result of the reference.
    pub want: u128,
}

/// How near an exact value is to a rounding boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hardness {
    /// The number of identical bits after the round bit, or `None` if the value is on the boundary.
    pub bits: Option<u32>,
    /// Whether the boundary is a midpoint, rather than a number of the format.
    pub midpoint: bool,
}

/// What may be known of a case besides its results. A corpus stores those that it has a [`Column`] for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extras {
    /// The exception flags of the reference.
    pub flags: Option<Flags>,
    /// Why the two sides part, in a few words that many cases share.
    pub cause: Option<Arc<str>>,
    /// How hard the exact value is to round.
    pub hardness: Option<Hardness>,
    /// The ULP error of `got`.
    pub ulp_error: Option<f64>,
}

/// A column that a corpus may have besides the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Column {
    /// [`Case::got`].
    Got,
    /// [`Case::want`].
    Want,
    /// [`Extras::flags`].
    Flags,
    /// [`Extras::cause`].
    Cause,
    /// [`Extras::hardness`].
    Hardness,
    /// [`Extras::ulp_error`]. It takes up to eight bytes a case.
    UlpError,
}

impl Column {
    /// The name in the file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Got => "got",
            Self::Want => "want",
            Self::Flags => "flags",
            Self::Cause => "cause",
            Self::Hardness => "hardness",
            Self::UlpError => "ulp_error",
        }
    }

    /// What this column holds for a case. In all but the results, 0 stands for "not known".
    #[inline]
    pub(crate) fn cell(self, got: u128, want: u128, extras: &Extras) -> u128 {
        let hardness = |Hardness { bits, midpoint }| {
            1 + u128::from(midpoint) + 2 * bits.map_or(0, |bits| u128::from(bits) + 1)
        };
        match self {
            Self::Got => got,
            Self::Want => want,
            Self::Flags => extras.flags.map_or(0, |flags| u128::from(flags.bits()) + 1),
            Self::Cause => extras.cause.as_deref().map_or(0, |cause| cause_key(cause).into()),
            Self::Hardness => extras.hardness.map_or(0, hardness),
            Self::UlpError => extras.ulp_error.map_or(0, |error| (!error.to_bits()).into()),
        }
    }
}

impl Extras {
    /// The inverse of [`Column::cell`].
    pub(crate) fn set(&mut self, column: Column, cell: u128, causes: &Causes) {
        let Some(less_one) = cell.checked_sub(1) else { return };
        match column {
            Column::Got | Column::Want => {}
            Column::Flags => self.flags = Flags::from_bits(less_one as u8),
            Column::Cause => self.cause = causes.0.get(&(cell as u64)).cloned(),
            Column::Hardness => {
                let bits = (less_one >> 1).checked_sub(1).map(|bits| bits as u32);
                self.hardness = Some(Hardness { bits, midpoint: less_one & 1 == 1 });
            }
            Column::UlpError => self.ulp_error = Some(f64::from_bits(!(cell as u64))),
        }
    }
}

/// 64-bit FNV-1a. A key that depends only on the text needs no renumbering between threads or shards.
fn cause_key(cause: &str) -> u64 {
    const OFFSET_BASIS: u64 = 0xCBF2_9CE4_8422_2325;
    const PRIME: u64 = 0x100_0000_01B3;
    cause.bytes().fold(OFFSET_BASIS, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME))
}

/// The texts that the keys in a cause column stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Causes(Arc<BTreeMap<u64, Arc<str>>>);

impl Causes {
    pub(crate) fn add(&mut self, cause: &Arc<str>) {
        let key = cause_key(cause);
        if !self.0.contains_key(&key) {
            Arc::make_mut(&mut self.0).insert(key, cause.clone());
        }
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        if self.0.is_empty() {
            self.0 = other.0.clone();
        } else if !Arc::ptr_eq(&self.0, &other.0) {
            other.texts().for_each(|cause| self.add(cause));
        }
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &Arc<str>> {
        self.0.values()
    }
}

/// A batch of cases, in columns. [`Header::cases`](crate::Header::cases) makes an empty one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cases {
    /// The columns after the inputs.
    pub(crate) columns: Arc<[Column]>,
    /// The inputs, then `columns`.
    pub(crate) cells: Vec<Vec<u128>>,
    pub(crate) causes: Causes,
}

impl Cases {
    pub(crate) fn new(arity: usize, columns: Arc<[Column]>) -> Self {
        Self { cells: vec![Vec::new(); arity + columns.len()], columns, causes: Causes::default() }
    }

    /// The number of arguments.
    pub fn arity(&self) -> usize {
        self.cells.len() - self.columns.len()
    }

    /// The number of cases.
    pub fn len(&self) -> usize {
        self.cells.first().map_or(0, Vec::len)
    }

    /// Whether there is no case.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that the cases take.
    pub fn bytes(&self) -> usize {
        self.len() * self.cells.len() * size_of::<u128>()
    }

    /// Keeps the first `length` cases.
    pub fn truncate(&mut self, length: usize) {
        self.cells.iter_mut().for_each(|cells| cells.truncate(length));
    }

    /// Adds a case.
    pub fn push(&mut self, inputs: &[u128], got: u128, want: u128) {
        self.push_with(inputs, got, want, &Extras::default());
    }

    /// Adds a case, with those of its extras that there are columns for.
    pub fn push_with(&mut self, inputs: &[u128], got: u128, want: u128, extras: &Extras) {
        assert_eq!(inputs.len(), self.arity(), "a case needs one input for each argument");
        let rest = self.columns.iter().map(|column| column.cell(got, want, extras));
        for (cells, cell) in self.cells.iter_mut().zip(inputs.iter().copied().chain(rest)) {
            cells.push(cell);
        }
        if let Some(cause) = &extras.cause {
            self.causes.add(cause);
        }
    }

    /// Adds some rows of a batch with the same columns.
    pub fn extend_from(&mut self, other: &Self, rows: Range<usize>) {
        assert!(self.has_shape_of(other), "the batches have different columns");
        self.causes.add_all(&other.causes);
        self.copy_rows(other, rows);
    }

    pub(crate) fn has_shape_of(&self, other: &Self) -> bool {
        self.columns == other.columns && self.arity() == other.arity()
    }

    pub(crate) fn copy_rows(&mut self, other: &Self, rows: Range<usize>) {
        for (cells, others) in self.cells.iter_mut().zip(&other.cells) {
            cells.extend_from_slice(&others[rows.clone()]);
        }
    }

    /// One column for each argument.
    pub fn inputs(&self) -> Vec<&[u128]> {
        self.cells[..self.arity()].iter().map(Vec::as_slice).collect()
    }

    /// The results of the kernel, if there is a column for them.
    pub fn got(&self) -> Option<&[u128]> {
        self.column(Column::Got)
    }

    /// The results of the reference, if there is a column for them.
    pub fn want(&self) -> Option<&[u128]> {
        self.column(Column::Want)
    }

    fn column(&self, column: Column) -> Option<&[u128]> {
        Some(&self.cells[self.arity() + self.columns.iter().position(|&other| other == column)?])
    }

    /// One case. A result that has no column is 0.
    pub fn case(&self, row: usize) -> Case {
        let result = |cells: Option<&[u128]>| cells.map_or(0, |cells| cells[row]);
        Case { inputs: self.key(row).collect(), got: result(self.got()), want: result(self.want()) }
    }

    /// The extras of one case.
    pub fn extras(&self, row: usize) -> Extras {
        let mut extras = Extras::default();
        for (&column, cells) in self.columns.iter().zip(&self.cells[self.arity()..]) {
            extras.set(column, cells[row], &self.causes);
        }
        extras
    }

    /// The cases, one at a time.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Case> {
        (0..self.len()).map(|row| self.case(row))
    }

    /// Keeps the rows for which `wanted` holds.
    pub fn retain(&mut self, mut wanted: impl FnMut(&Self, usize) -> bool) {
        let rows: Vec<_> = (0..self.len()).filter(|&row| wanted(self, row)).collect();
        if rows.len() < self.len() {
            self.gather(&rows);
        }
    }

    /// Sorts the cases and keeps one for each input: the least, so that their order does not matter.
    pub fn sort(&mut self) {
        let mut rows: Vec<_> = (0..self.len()).collect();
        rows.sort_by(|&a, &b| self.row(a).cmp(self.row(b)));
        rows.dedup_by(|a, b| self.compare(*a, self, *b).is_eq());
        self.gather(&rows);
    }

    fn gather(&mut self, rows: &[usize]) {
        for cells in &mut self.cells {
            *cells = rows.iter().map(|&row| cells[row]).collect();
        }
    }

    /// The inputs of one case.
    #[inline]
    pub(crate) fn key(&self, row: usize) -> impl Iterator<Item = u128> {
        self.cells[..self.arity()].iter().map(move |cells| cells[row])
    }

    /// Every cell of one case.
    #[inline]
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = u128> {
        self.cells.iter().map(move |cells| cells[row])
    }

    /// Compares the inputs of two cases.
    #[inline]
    pub(crate) fn compare(&self, row: usize, other: &Self, other_row: usize) -> Ordering {
        self.key(row).cmp(other.key(other_row))
    }

    /// Compares the inputs of a case with `key`.
    #[inline]
    pub(crate) fn compare_key(&self, row: usize, key: &[u128]) -> Ordering {
        self.key(row).cmp(key.iter().copied())
    }
}
