//! The cases that a search for hard cases reports.

use std::fmt;

use halfway_corpus::{Cases, Hardness, Reader};
use halfway_float::Type;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::corpus::serialize_stream;
use crate::{Bits, Boundary, Result};

/// An input, and how hard it is to round. With two variables, JSON has the list `inputs` in place of `input`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HardCase {
    /// The argument, or the first of two.
    pub input: Bits,
    /// The second argument.
    pub second: Option<Bits>,
    /// Its hard bits; `None` if its value lies on the boundary.
    pub bits: Option<u32>,
    /// The boundary that its value lies near.
    pub near: Boundary,
}

impl HardCase {
    pub(super) fn new(ty: Type, inputs: &[u128], hardness: Hardness) -> Self {
        let second = inputs.get(1).map(|&bits| Bits::new(ty, bits));
        Self { input: Bits::new(ty, inputs[0]), second, bits: hardness.bits, near: Boundary::of(hardness) }
    }

    /// Each argument.
    pub fn inputs(&self) -> Vec<Bits> {
        std::iter::once(self.input).chain(self.second).collect()
    }
}

impl Serialize for HardCase {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("HardCase", 3)?;
        match self.second {
            Some(second) => fields.serialize_field("inputs", &[self.input, second])?,
            None => fields.serialize_field("input", &self.input)?,
        }
        fields.serialize_field("bits", &self.bits)?;
        fields.serialize_field("near", &self.near)?;
        fields.end()
    }
}

/// Inputs with consecutive bit patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stretch {
    /// The least pattern.
    pub first: Bits,
    /// The greatest.
    pub last: Bits,
}

impl Stretch {
    pub(super) fn new(ty: Type, (first, last): (u128, u128)) -> Self {
        Self { first: Bits::new(ty, first), last: Bits::new(ty, last) }
    }
}

/// The cases that a search kept. Those in a corpus are read as they are needed, also when they are serialised.
pub struct HardCases {
    pub(super) ty: Type,
    pub(super) store: Store,
}

pub(super) enum Store {
    Memory(Cases),
    Corpus(Box<Reader>),
    Nowhere,
}

impl HardCases {
    /// Leaves them out, for a caller that reads the corpus itself.
    #[doc(hidden)]
    pub fn clear(&mut self) {
        self.store = Store::Nowhere;
    }

    /// The cases in bit-pattern order.
    pub fn iter(&self) -> impl Iterator<Item = Result<HardCase>> {
        let batches: Box<dyn Iterator<Item = _>> = match &self.store {
            Store::Memory(cases) => Box::new(std::iter::once(Ok(cases.clone()))),
            Store::Corpus(corpus) => Box::new(corpus.batches()),
            Store::Nowhere => Box::new(std::iter::empty()),
        };
        let ty = self.ty;
        batches.flat_map(move |batch| -> Box<dyn Iterator<Item = Result<HardCase>>> {
            match batch {
                Ok(cases) => Box::new((0..cases.len()).filter_map(move |row| {
                    let inputs: Vec<_> = cases.inputs().iter().map(|column| column[row]).collect();
                    Some(Ok(HardCase::new(ty, &inputs, cases.extras(row).hardness?)))
                })),
                Err(error) => Box::new(std::iter::once(Err(error.into()))),
            }
        })
    }
}

impl fmt::Debug for HardCases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HardCases").finish_non_exhaustive()
    }
}

impl Serialize for HardCases {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_stream(self.iter(), serializer)
    }
}
