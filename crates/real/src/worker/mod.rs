//! Processes in which compiled code runs, for `lib:` and `host`.
//!
//! Whatever that code does (crash, hang, exit, print, keep state, set a signal handler or a floating-point
//! mode), it does to its worker alone. Each calling thread has its own. Rows travel through shared memory,
//! and a socket says when.

#[allow(unsafe_code)]
mod exchange;
mod lines;
mod loaded;
mod process;

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use halfway_engine::{Column, RealError};
use halfway_float::{IntType, Rounding, Signature};

pub(crate) use self::exchange::{Layout, Place, RESULT, Slot, column_of, lane_bytes};
use self::exchange::{MODES, Results, Values, most_rows};
pub(crate) use self::process::Failure;
use self::process::{Process, Request};
use crate::foreign::{Patience, Pool, ending};

/// A shared library.
#[derive(Clone, Debug)]
pub(crate) enum Code {
    /// What to hand to the dynamic loader.
    Path(PathBuf),
    /// Its bytes. They are on disk only while a worker loads them, so a killed search leaves nothing behind.
    Image(Vec<u8>),
}

/// Why rows were not answered.
#[derive(Debug)]
pub(crate) enum Fault {
    /// A worker did not get as far as calling the code.
    Loading(Failure),
    /// With the input that was running, if the code crashed or hung.
    Running(Failure, Option<Vec<u128>>),
}

/// The workers of one function.
#[derive(Debug)]
pub(crate) struct Workers {
    code: Code,
    symbol: String,
    layout: Layout,
    signature: Signature,
    /// A position in [`MODES`].
    mode: usize,
    gives_exceptions: bool,
    patience: Patience,
    idle: Pool<Process>,
}

impl Workers {
    /// Starts the first worker, to learn whether the code loads.
    pub fn start(
        code: Code,
        symbol: &str,
        layout: Layout,
        signature: &Signature,
        patience: &Patience,
    ) -> Result<Self, Failure> {
        let workers = Self {
            code,
            symbol: symbol.to_owned(),
            layout,
            signature: signature.clone(),
            mode: 0,
            gives_exceptions: false,
            patience: patience.clone(),
            idle: Pool::new(),
        };
        workers.idle.put(workers.start_one()?);
        Ok(workers)
    }

    /// Other workers of the same function, whose results are its exceptions. Its layout must not be a loop's.
    pub fn of_exceptions(&self) -> Self {
        Self {
            code: self.code.clone(),
            symbol: self.symbol.clone(),
            signature: Signature { result: IntType::U32.into(), ..self.signature.clone() },
            gives_exceptions: true,
            patience: self.patience.clone(),
            idle: Pool::new(),
            ..*self
        }
    }

    fn start_one(&self) -> Result<Process, Failure> {
        match &self.code {
            Code::Path(path) => Process::start(path, &self.symbol, self.layout, &self.patience),
            Code::Image(bytes) => {
                let mut file = tempfile::NamedTempFile::with_prefix("halfway")?;
                file.write_all(bytes)?;
                Process::start(file.path(), &self.symbol, self.layout, &self.patience)
            }
        }
    }

    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Has the code run in this mode.
    pub fn set_rounding(&mut self, rounding: Rounding) -> Result<(), RealError> {
        self.mode = MODES.iter().position(|&mode| mode == rounding).ok_or_else(|| {
            RealError::new(format!("C has no rounding mode `{rounding}`; real code runs in rn, rz, ru or rd"))
        })?;
        Ok(())
    }

    /// As [`halfway_engine::RealDevice::run`].
    pub fn run(&self, inputs: &[&[u128]], results: &mut Vec<u128>) -> Result<(), Fault> {
        results.clear();
        self.append(&inputs.iter().copied().map(Values::Plain).collect::<Vec<_>>(), results)
    }

    /// As [`halfway_engine::RealDevice::run_packed`].
    pub fn run_packed(&self, inputs: &[Column], results: &mut Column) -> Result<(), Fault> {
        results.resize(0);
        self.append(&inputs.iter().map(Values::Packed).collect::<Vec<_>>(), results)
    }

    fn append(&self, inputs: &[Values], results: &mut impl Results) -> Result<(), Fault> {
        assert_eq!(inputs.len(), self.signature.arity(), "wrong number of columns");
        let mut process = self.idle.take().map_or_else(|| self.start_one(), Ok).map_err(Fault::Loading)?;
        let count = inputs.first().map_or(0, |values| values.len());
        let most = most_rows(&self.signature);
        for start in (0..count).step_by(most) {
            let rows = start..count.min(start + most);
            if let Err(failure) = self.request(&mut process, inputs, rows.clone()) {
                let row = rows.clone().nth(process.exchange.answered());
                let row = row.filter(|_| matches!(failure, Failure::Ended(_) | Failure::Hung));
                let input = row.map(|row| inputs.iter().map(|values| values.get(row)).collect());
                return Err(Fault::Running(failure, input));
            }
            process.exchange.read(self.signature.result, rows.len(), results);
        }
        self.idle.put(process);
        Ok(())
    }

    /// Has a worker run up to [`most_rows`] rows.
    fn request(&self, process: &mut Process, inputs: &[Values], rows: Range<usize>) -> Result<(), Failure> {
        let columns =
            || self.signature.parameters.iter().map(|parameter| parameter.ty).zip(inputs).enumerate();
        for (at, (ty, &values)) in columns() {
            process.exchange.write(column_of(at), ty, values, rows.clone());
        }
        process.exchange.prepare(rows.len(), self.mode);
        if self.gives_exceptions {
            process.exchange.ask_for_exceptions();
        }
        process.ask(Request::Run, &self.patience)?;
        let exchange = &mut process.exchange;
        let is_intact = exchange.answered() == rows.len()
            && columns().all(|(at, (ty, values))| {
                (exchange.get(column_of(at), ty, rows.len() - 1) ^ values.get(rows.end - 1)) & ty.mask() == 0
            });
        if is_intact { Ok(()) } else { Err(Failure::Garbled) }
    }
}

impl Failure {
    /// What the code did, as the verb of a sentence.
    pub fn verb(&self, patience: &Patience) -> String {
        match self {
            Self::CannotStart(error) => format!("got no process to run in ({error})"),
            Self::CannotLoad(_) | Self::Garbled => {
                "overwrote memory or files that are not its own".to_owned()
            }
            Self::Ended(Some(status)) => ending(*status),
            Self::Ended(None) => "crashed or exited".to_owned(),
            Self::Hung => format!("hung for {} s", patience.timeout.as_secs_f64()),
            Self::Stopped => "was interrupted".to_owned(),
        }
    }
}
