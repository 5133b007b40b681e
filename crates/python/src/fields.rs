//! Values as they cross between Python and us: little-endian words of 1, 2, 4, 8 or 16 bytes.

use halfway_engine::Column;
use halfway_float::{Signature, Type};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyTuple};

/// Runs `$body` with `$size` as a constant, so that its loop is vectorised.
macro_rules! with_size {
    ($bytes:expr, $size:ident => $body:expr) => {
        match $bytes {
            1 => with_size!(@1, $size, $body),
            2 => with_size!(@2, $size, $body),
            4 => with_size!(@4, $size, $body),
            8 => with_size!(@8, $size, $body),
            _ => with_size!(@16, $size, $body),
        }
    };
    (@$value:literal, $size:ident, $body:expr) => {{
        const $size: usize = $value;
        $body
    }};
}

/// The bytes of the word that holds a type.
pub fn size(ty: Type) -> usize {
    ty.width().next_power_of_two().div_ceil(8) as usize
}

/// Values of one type.
#[derive(Clone, Debug)]
pub struct Words {
    pub ty: Type,
    bytes: Vec<u8>,
}

impl Words {
    pub fn new(ty: Type) -> Self {
        Self { ty, bytes: Vec::new() }
    }

    pub fn of(ty: Type, values: impl ExactSizeIterator<Item = u128>) -> Self {
        let mut words = Self::new(ty);
        words.extend(values);
        words
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / size(self.ty)
    }

    pub fn extend(&mut self, values: impl ExactSizeIterator<Item = u128>) {
        let start = self.bytes.len();
        self.bytes.resize(start + values.len() * size(self.ty), 0);
        with_size!(size(self.ty), SIZE => {
            for (word, value) in self.bytes[start..].as_chunks_mut::<SIZE>().0.iter_mut().zip(values) {
                word.copy_from_slice(&value.to_le_bytes()[..SIZE]);
            }
        });
    }

    pub fn extend_from_column(&mut self, column: &Column) {
        match (column.narrow(), column.wide()) {
            (Some(values), _) => self.extend(values.iter().map(|&bits| bits.into())),
            (_, Some(values)) => self.extend(values.iter().map(|&bits| bits.into())),
            (None, None) => self.extend((0..column.len()).map(|at| column.get(at))),
        }
    }

    /// The value at a position. Whatever pads it to its word is dropped.
    #[inline]
    pub fn get(&self, at: usize) -> u128 {
        with_size!(size(self.ty), SIZE => widen(&self.bytes.as_chunks::<SIZE>().0[at]) & self.ty.mask())
    }

    /// Replaces the values of `column` by these.
    pub fn copy_to(&self, column: &mut Column) {
        let mask = self.ty.mask();
        column.resize(0);
        with_size!(size(self.ty), SIZE => {
            column.extend(self.bytes.as_chunks::<SIZE>().0.iter().map(|word| widen(word) & mask));
        });
    }
}

#[inline(always)]
fn widen<const SIZE: usize>(word: &[u8; SIZE]) -> u128 {
    let mut wide = [0; 16];
    wide[..SIZE].copy_from_slice(word);
    u128::from_le_bytes(wide)
}

/// Python gives the name of the type, and the bytes.
impl<'py> FromPyObject<'_, 'py> for Words {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (name, bytes): (String, Bound<PyBytes>) = object.extract()?;
        let ty = Type::from_name(&name).filter(|&ty| bytes.as_bytes().len().is_multiple_of(size(ty)));
        let ty = ty.ok_or_else(|| PyValueError::new_err(format!("these are no values of `{name}`")))?;
        Ok(Self { ty, bytes: bytes.as_bytes().to_vec() })
    }
}

/// A named column. That of an array holds every row's first element, then every row's second, and so on.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// The number of elements, if it is an array.
    pub length: Option<usize>,
    pub words: Words,
}

impl Field {
    pub fn new(name: &str, words: Words) -> Self {
        Self { name: name.to_owned(), length: None, words }
    }

    /// One for each argument. `append` adds the values that stand at a position of the input.
    pub fn of_arguments(signature: &Signature, mut append: impl FnMut(&mut Words, usize)) -> Vec<Self> {
        let mut fields = Vec::new();
        for argument in signature.arguments() {
            let mut words = Words::new(signature.parameters[argument.positions.start].ty);
            argument.positions.clone().for_each(|position| append(&mut words, position));
            let length = argument.is_array.then_some(argument.positions.len());
            fields.push(Self { name: argument.name.to_owned(), length, words });
        }
        fields
    }
}

/// Python gets the name, the type's name, the size of a word, the length and the bytes.
impl<'py> IntoPyObject<'py> for Field {
    type Target = PyTuple;
    type Output = Bound<'py, PyTuple>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let Words { ty, bytes } = self.words;
        (self.name, ty.to_string(), size(ty), self.length, PyByteArray::new(py, &bytes)).into_pyobject(py)
    }
}
