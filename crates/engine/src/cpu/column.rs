//! Values of one kind, laid out for vector loads.

use std::ops::Range;

use halfway_float::Type;

use super::GROUP;
use crate::lanes::Kind;

/// One cache line, so that no aligned vector straddles two.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub(super) struct Line([u64; 8]);

/// An integer type as which a column can be viewed. Every bit pattern is one of its values.
pub(super) trait Word: Copy + Into<u128> {
    /// The low bits of `bits`.
    fn cut(bits: u128) -> Self;
}

macro_rules! words {
    ($($word:ty),*) => {$(
        impl Word for $word {
            #[inline]
            fn cut(bits: u128) -> Self {
                bits as Self
            }
        }
    )*};
}

words!(u32, u64, u128);

/// Runs `$body` with `$word` naming the integer type of a kind's lanes.
macro_rules! with_word {
    ($kind:expr, $word:ident => $body:expr) => {
        match $kind {
            Kind::Mask | Kind::W32 => {
                type $word = u32;
                $body
            }
            Kind::W64 => {
                type $word = u64;
                $body
            }
            Kind::W128 => {
                type $word = u128;
                $body
            }
        }
    };
}

pub(super) use with_word;

/// A column of bit patterns, each in the narrowest lane that holds its type.
#[derive(Clone, Debug)]
pub struct Column {
    kind: Kind,
    len: usize,
    /// Always holds [`GROUP`] lanes beyond `len`, which code may read and write.
    lines: Vec<Line>,
}

impl Column {
    pub(super) fn new(kind: Kind) -> Self {
        let mut column = Self { kind, len: 0, lines: Vec::new() };
        column.resize(0);
        column
    }

    /// An empty column for values of this type.
    pub fn of(ty: Type) -> Self {
        Self::new(Kind::of(ty))
    }

    pub(super) fn kind(&self) -> Kind {
        self.kind
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of lanes that may be touched.
    pub(super) fn capacity(&self) -> usize {
        self.len + GROUP
    }

    /// Sets the length. Values that this adds are what a column of inputs last held there, and else arbitrary.
    pub fn resize(&mut self, len: usize) {
        self.len = len;
        let lines = (self.capacity() * self.kind.bits() as usize).div_ceil(8 * size_of::<Line>());
        if lines > self.lines.len() {
            self.lines.resize(lines, Line::default());
        }
    }

    /// The storage as words. A mask column has one bit a lane.
    #[allow(unsafe_code)]
    pub(super) fn words<W: Word>(&self) -> &[W] {
        // SAFETY: lines are plain bits, aligned more strictly than any word.
        unsafe { self.lines.align_to().1 }
    }

    #[allow(unsafe_code)]
    pub(super) fn words_mut<W: Word>(&mut self) -> &mut [W] {
        // SAFETY: as above, and any bits are a valid line.
        unsafe { self.lines.align_to_mut().1 }
    }

    /// The value at a position.
    #[inline]
    pub fn get(&self, at: usize) -> u128 {
        with_word!(self.kind, W => Into::<u128>::into(self.words::<W>()[at]))
    }

    /// The values of a column of at most 32 bits.
    pub fn narrow(&self) -> Option<&[u32]> {
        (self.kind == Kind::W32).then(|| &self.words()[..self.len])
    }

    /// The values of a column of 33 to 64 bits.
    pub fn wide(&self) -> Option<&[u64]> {
        (self.kind == Kind::W64).then(|| &self.words()[..self.len])
    }

    /// Appends values.
    #[inline]
    pub fn extend(&mut self, values: impl ExactSizeIterator<Item = u128>) {
        let start = self.len;
        self.resize(start + values.len());
        with_word!(self.kind, W => {
            self.words_mut::<W>()[start..].iter_mut().zip(values).for_each(|(slot, value)| *slot = W::cut(value));
        });
    }

    /// Appends `count` consecutive patterns, from `first`.
    pub fn extend_counting(&mut self, first: u128, count: usize) {
        let start = self.len;
        self.resize(start + count);
        with_word!(self.kind, W => {
            let mut next = W::cut(first);
            for slot in &mut self.words_mut::<W>()[start..][..count] {
                (*slot, next) = (next, next.wrapping_add(1));
            }
        });
    }

    /// Appends a copy of the values at these positions.
    pub fn extend_from_within(&mut self, positions: Range<usize>) {
        let start = self.len;
        self.resize(start + positions.len());
        with_word!(self.kind, W => self.words_mut::<W>().copy_within(positions, start));
    }

    /// Appends the values of `other`, which has the same type, at these positions.
    pub fn extend_picking(&mut self, other: &Self, positions: &[u32]) {
        assert_eq!(self.kind, other.kind);
        with_word!(self.kind, W => {
            let values = other.words::<W>();
            self.extend(positions.iter().map(|&at| Into::<u128>::into(values[at as usize])));
        });
    }

    /// Replaces `values` by this column's.
    pub fn copy_to(&self, values: &mut Vec<u128>) {
        values.clear();
        with_word!(self.kind, W => values.extend(self.words::<W>()[..self.len].iter().map(|&x| Into::<u128>::into(x))));
    }
}
