//! Asking Python for values: the results of its function, or the inputs that it wants evaluated.

use crossbeam::channel::{RecvTimeoutError, Sender, bounded};
use halfway_float::Type;
use pyo3::prelude::*;

use crate::fields::{Field, Words};
use crate::job::{Event, Link, TICK};

/// Why Python gave no values.
pub struct Refusal {
    pub message: String,
    /// The row at fault, if one is.
    pub row: Option<usize>,
}

/// A thread waits until this is answered, refused or dropped.
#[pyclass(module = "halfway._native")]
pub struct Question {
    /// The number of the function to call; `None` asks for inputs.
    #[pyo3(get)]
    function: Option<usize>,
    fields: Vec<Field>,
    reply: Sender<Result<Vec<Words>, Refusal>>,
}

#[pymethods]
impl Question {
    /// Hands over the arguments, and after them an empty field of the result's type.
    fn take_fields(&mut self) -> Vec<Field> {
        std::mem::take(&mut self.fields)
    }

    fn answer(&self, values: Vec<Words>) {
        let _ = self.reply.try_send(Ok(values));
    }

    fn refuse(&self, message: String, row: Option<usize>) {
        let _ = self.reply.try_send(Err(Refusal { message, row }));
    }
}

impl Link {
    /// Asks, and waits for the reply.
    pub fn ask(
        &self,
        function: Option<usize>,
        mut fields: Vec<Field>,
        result: Type,
    ) -> Result<Vec<Words>, Refusal> {
        fields.push(Field::new("result", Words::new(result)));
        let (reply, replies) = bounded(1);
        self.send(Event::Question(Question { function, fields, reply }));
        loop {
            match replies.recv_timeout(TICK) {
                Ok(reply) => return reply,
                Err(RecvTimeoutError::Timeout) if !self.is_stopped() => {}
                Err(_) => return Err(Refusal { message: "the command was stopped".to_owned(), row: None }),
            }
        }
    }
}
