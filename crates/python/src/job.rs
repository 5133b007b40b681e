//! A command that runs on threads of its own, and its events.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, bounded};
use halfway_cli::{Meter, Reading, printable};
use halfway_commands::words::Text;
use halfway_commands::{Error, Observer, Progress};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::commands;
use crate::fields::Field;
use crate::options::Options;
use crate::question::Question;

/// How long a wait lasts before signals and the stop flag are looked at.
pub const TICK: Duration = Duration::from_millis(30);
/// The events that may wait for Python. This bounds the batches of a corpus that are read ahead.
const QUEUED: usize = 4;
/// The time between two reports of progress.
const REPORT_EVERY: Duration = Duration::from_millis(100);
/// That of a program's main thread, on which the command line runs a command.
const STACK_BYTES: usize = 8 << 20;

/// What a job tells Python. The last is `Done` or `Failed`.
pub enum Event {
    Notice(String),
    Warning(String),
    Progress(f64, String),
    /// Some rows of the result.
    Rows(Vec<Field>),
    Question(Question),
    Done(Finished),
    /// The name of an `ErrorKind`, or `Internal`; and the message.
    Failed(String, String),
}

/// What a command ends with.
#[derive(Default)]
pub struct Finished {
    /// Its outcome as JSON, or the document that it wrote.
    pub data: Vec<u8>,
    /// Its outcome in words.
    pub text: String,
}

impl Finished {
    pub fn new(outcome: &impl serde::Serialize, text: &Text) -> Result<Self, Error> {
        let data = serde_json::to_vec(outcome).map_err(std::io::Error::from)?;
        Ok(Self { data, text: printable(text.to_string().trim_end()) })
    }
}

/// A command with its request.
pub type Work = Box<dyn FnOnce(&Link) -> Result<Finished, Error> + Send>;

/// The threads' end of a job.
#[derive(Clone)]
pub struct Link {
    events: Sender<Event>,
    stop: Arc<AtomicBool>,
    /// The meter of long work, and when it is next reported.
    meter: Arc<Mutex<Option<(Meter, Duration)>>>,
}

impl Link {
    /// Waits for room. If the job has been dropped, so is the event.
    pub fn send(&self, event: Event) {
        let _ = self.events.send(event);
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

impl Observer for Link {
    fn notice(&self, text: &str) {
        self.send(Event::Notice(printable(text)));
    }

    fn warning(&self, text: &str) {
        self.send(Event::Warning(printable(text)));
    }

    fn progress(&self, progress: Progress) {
        let mut meter = self.meter.lock().unwrap_or_else(PoisonError::into_inner);
        match progress {
            Progress::Started { budget, .. } => *meter = Some((Meter::new(budget), REPORT_EVERY)),
            Progress::Ended => *meter = None,
            now => {
                let (meter, due) = meter.get_or_insert_with(|| (Meter::new(None), REPORT_EVERY));
                let Reading { progress, warning } = meter.update(now);
                warning.iter().for_each(|warning| self.warning(warning));
                if let Some((fraction, text)) = progress.filter(|_| meter.elapsed() >= *due) {
                    *due = meter.elapsed() + REPORT_EVERY;
                    // No work waits for a report.
                    let _ = self.events.try_send(Event::Progress(fraction, text));
                }
            }
        }
    }

    fn stop_flag(&self) -> Option<Arc<AtomicBool>> {
        Some(Arc::clone(&self.stop))
    }
}

/// Python's end. Dropping it stops the work.
#[pyclass(frozen, module = "halfway._native")]
pub struct Job {
    events: Receiver<Event>,
    stop: Arc<AtomicBool>,
}

#[pymethods]
impl Job {
    /// Starts a command. An option of the wrong name, type or value raises `TypeError` or `ValueError`, and an
    /// unknown device `LookupError`.
    #[new]
    fn new(command: &str, options: &Bound<PyDict>) -> PyResult<Self> {
        let (sender, events) = bounded(QUEUED);
        let link = Link { events: sender, stop: Arc::default(), meter: Arc::default() };
        let job = Self { events, stop: Arc::clone(&link.stop) };
        let read = || Options::read(command, options, &link, |options| commands::read(command, options));
        match catch_unwind(AssertUnwindSafe(read)) {
            Ok(work) => start(work?, link),
            Err(payload) => link.send(fault(&*payload)),
        }
        Ok(job)
    }

    /// The next event as a tuple that starts with its kind, or `None` if none comes for a moment.
    fn next(&self, py: Python) -> PyResult<Py<PyAny>> {
        let event = match py.detach(|| self.events.recv_timeout(TICK)) {
            Ok(event) => event,
            Err(RecvTimeoutError::Timeout) => return Ok(py.None()),
            Err(RecvTimeoutError::Disconnected) => fault(&"the job has ended"),
        };
        match event {
            Event::Notice(text) => ("notice", text).into_py_any(py),
            Event::Warning(text) => ("warning", text).into_py_any(py),
            Event::Progress(fraction, text) => ("progress", fraction, text).into_py_any(py),
            Event::Rows(fields) => ("rows", fields).into_py_any(py),
            Event::Question(question) => ("question", question).into_py_any(py),
            Event::Done(Finished { data, text }) => ("done", PyBytes::new(py, &data), text).into_py_any(py),
            Event::Failed(kind, message) => ("failed", kind, message).into_py_any(py),
        }
    }

    /// Has the command end soon, with what it has so far.
    fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Runs `work` in a pool of its own. Rayon's global one would have no threads in a process that Python has forked.
fn start(work: Work, link: Link) {
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .start_handler(|_| halfway_engine::reset_environment())
        .build();
    match pool {
        Ok(pool) => pool.spawn(move || {
            link.send(match catch_unwind(AssertUnwindSafe(|| work(&link))) {
                Ok(Ok(finished)) => Event::Done(finished),
                Ok(Err(error)) => failure(&error),
                Err(payload) => fault(&*payload),
            });
        }),
        Err(error) => link.send(failure(&error.into())),
    }
}

fn failure(error: &Error) -> Event {
    let way_out = error
        .way_out()
        .map(|way| format!("\nnote: to have the real compiler read it, pass on={:?}", way.device));
    Event::Failed(
        format!("{:?}", error.kind()),
        printable(&format!("{error}{}", way_out.unwrap_or_default())),
    )
}

fn fault(payload: &(dyn Any + Send)) -> Event {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Event::Failed(
        "Internal".to_owned(),
        format!("internal fault: {text}; this is a bug in halfway, please report it"),
    )
}
