//! A Python function as a real device.

use std::fmt;
use std::sync::Arc;

use halfway_commands::embed::Callable;
use halfway_engine::real::Cost;
use halfway_engine::{Column, RealDevice, RealError};
use halfway_float::Signature;

use crate::fields::{Field, Words};
use crate::job::Link;
use crate::question::Refusal;

/// A function, by its number among those of its job.
#[derive(Clone)]
pub struct Function {
    pub number: usize,
    pub link: Link,
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Python function {}", self.number)
    }
}

impl Callable for Function {
    fn open(&self, signature: &Signature) -> Arc<dyn RealDevice> {
        Arc::new(Opened { function: self.clone(), signature: signature.clone() })
    }
}

#[derive(Debug)]
struct Opened {
    function: Function,
    signature: Signature,
}

impl Opened {
    /// Calls the function on `rows` rows. `input` gives one of them.
    fn call(
        &self,
        arguments: Vec<Field>,
        rows: usize,
        input: impl Fn(usize) -> Vec<u128>,
    ) -> Result<Words, RealError> {
        let ty = self.signature.result;
        if rows == 0 {
            return Ok(Words::new(ty));
        }
        match self.function.link.ask(Some(self.function.number), arguments, ty) {
            Ok(mut values) => {
                values.pop().filter(|words| words.ty == ty && words.len() == rows).ok_or_else(|| {
                    RealError::new("the function did not give one result for each input; check it")
                })
            }
            Err(Refusal { message, row }) => {
                Err(RealError { message, input: row.filter(|&row| row < rows).map(input) })
            }
        }
    }
}

impl RealDevice for Opened {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn run(&self, inputs: &[&[u128]], results: &mut Vec<u128>) -> Result<(), RealError> {
        let arguments =
            Field::of_arguments(&self.signature, |words, at| words.extend(inputs[at].iter().copied()));
        let words =
            self.call(arguments, inputs[0].len(), |row| inputs.iter().map(|column| column[row]).collect())?;
        results.clear();
        results.extend((0..words.len()).map(|row| words.get(row)));
        Ok(())
    }

    fn run_packed(&self, inputs: &[Column], results: &mut Column) -> Option<Result<(), RealError>> {
        let arguments =
            Field::of_arguments(&self.signature, |words, at| words.extend_from_column(&inputs[at]));
        let words = self
            .call(arguments, inputs[0].len(), |row| inputs.iter().map(|column| column.get(row)).collect());
        Some(words.map(|words| words.copy_to(results)))
    }

    fn least_batch(&self) -> usize {
        1 << 12
    }

    /// A call takes a hand-over between threads, and perhaps a copy to a GPU and back.
    fn cost(&self) -> Cost {
        Cost { per_call: 200_000, per_row: 5 }
    }
}
