//! Keyword options, and the groups of them that commands share.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use halfway_cli::MAX_THREADS;
use halfway_commands::words::parse_duration;
use halfway_commands::{
    Against, Device, Engine, Exceptions, InputFormat, Keep, KernelSource, Notation, Overflow, Reference,
    Rounding, SearchOptions, Subject, Tolerance, Vectors, embed,
};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::{PyLookupError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::device::Function;
use crate::job::Link;

/// The options that have not been read yet.
pub struct Options<'a, 'py> {
    unread: Bound<'py, PyDict>,
    link: &'a Link,
}

fn bad_value(name: &str, cause: impl Display) -> PyErr {
    PyValueError::new_err(format!("`{name}`: {cause}"))
}

impl<'a, 'py> Options<'a, 'py> {
    /// Has `read` take its options, and refuses any other, so that none is ignored.
    pub fn read<T>(
        command: &str,
        options: &Bound<'py, PyDict>,
        link: &'a Link,
        read: impl FnOnce(&Self) -> PyResult<T>,
    ) -> PyResult<T> {
        let options = Self { unread: options.copy()?, link };
        let value = read(&options)?;
        match options.unread.keys().iter().next() {
            Some(name) => Err(PyTypeError::new_err(format!("{command} has no option `{name}`"))),
            None => Ok(value),
        }
    }

    /// An option, unless it is absent or `None`.
    fn take(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(value) = self.unread.get_item(name)? else { return Ok(None) };
        self.unread.del_item(name)?;
        Ok(Some(value).filter(|value| !value.is_none()))
    }

    fn convert<T: FromPyObjectOwned<'py>>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<T> {
        value.extract::<T>().map_err(|error| {
            let (error, py): (PyErr, _) = (error.into(), value.py());
            if error.is_instance_of::<PyTypeError>(py) {
                PyTypeError::new_err(format!("`{name}`: {}", error.value(py)))
            } else {
                bad_value(name, error.value(py))
            }
        })
    }

    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        self.take(name)?.map(|value| Self::convert(name, &value)).transpose()
    }

    /// An option that is false, zero or empty by default.
    pub fn or_default<T: FromPyObjectOwned<'py> + Default>(&self, name: &str) -> PyResult<T> {
        Ok(self.get(name)?.unwrap_or_default())
    }

    pub fn required<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.get(name)?.ok_or_else(|| PyTypeError::new_err(format!("`{name}` is required")))
    }

    /// An option that is written as on the command line.
    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> PyResult<Option<T>> {
        self.get::<String>(name)?.map(|text| text.parse().map_err(|error| bad_value(name, error))).transpose()
    }

    /// An option that is one of a few words.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> PyResult<Option<T>> {
        let Some(word) = self.get::<String>(name)? else { return Ok(None) };
        let names: Vec<_> = choices.iter().map(|&(own, _)| own).collect();
        match choices.iter().find(|(own, _)| *own == word) {
            Some(&(_, value)) => Ok(Some(value)),
            None => Err(bad_value(name, format_args!("{word:?} is not one of {}", names.join(", ")))),
        }
    }

    /// Seconds, or text such as `5m`.
    pub fn duration(&self, name: &str) -> PyResult<Option<Duration>> {
        let Some(value) = self.take(name)? else { return Ok(None) };
        let text = value
            .extract()
            .or_else(|_| Self::convert::<f64>(name, &value).map(|seconds| seconds.to_string()))?;
        parse_duration(&text).map(Some).map_err(|remedy| bad_value(name, remedy))
    }

    /// A positive whole number, which may be written as `1e9`.
    pub fn count(&self, name: &str) -> PyResult<Option<u64>> {
        let Some(value) = self.take(name)? else { return Ok(None) };
        let whole =
            |number: f64| (number.fract() == 0.0 && number < u64::MAX as f64).then_some(number as u64);
        let count = value.extract().ok().or_else(|| whole(value.extract().ok()?)).filter(|&count| count > 0);
        count.map(Some).ok_or_else(|| bad_value(name, "give a positive whole number"))
    }

    pub fn threads(&self) -> PyResult<Option<NonZeroUsize>> {
        match self.count("threads")? {
            Some(count) if count > MAX_THREADS as u64 => {
                Err(bad_value("threads", format_args!("the most is {MAX_THREADS}")))
            }
            count => Ok(count.and_then(|count| NonZeroUsize::new(count as usize))),
        }
    }

    pub fn rounding(&self) -> PyResult<Option<Rounding>> {
        self.choice("round", &Rounding::ALL.map(|mode| (mode.name(), mode)))
    }

    pub fn overflow(&self) -> PyResult<Option<Overflow>> {
        self.choice("overflow", &Overflow::ALL.map(|rule| (rule.name(), rule)))
    }

    pub fn engine(&self) -> PyResult<Engine> {
        let engines =
            [("auto", Engine::Auto), ("scalar", Engine::Scalar), ("cpu", Engine::Cpu), ("gpu", Engine::Gpu)];
        Ok(self.choice("engine", &engines)?.unwrap_or_default())
    }

    /// A name, or the file's name, the text and the function of source code.
    pub fn kernel(&self, name: &str) -> PyResult<Option<KernelSource>> {
        let Some(value) = self.take(name)? else { return Ok(None) };
        Ok(Some(match value.extract() {
            Ok((file_name, text, function)) => KernelSource::Text { file_name, text, function },
            Err(_) => KernelSource::Named(Self::convert(name, &value)?),
        }))
    }

    pub fn required_kernel(&self) -> PyResult<KernelSource> {
        self.kernel("kernel")?.ok_or_else(|| PyTypeError::new_err("`kernel` is required"))
    }

    /// `exact`, the name of a device, or the name and the number of a Python function.
    pub fn side(&self, name: &str) -> PyResult<Option<Against>> {
        let Some(value) = self.take(name)? else { return Ok(None) };
        let side = match value.extract::<(String, usize)>() {
            Ok((device, number)) => {
                embed::device(&device, Arc::new(Function { number, link: self.link.clone() }))
                    .map(Against::Device)
            }
            Err(_) => Self::convert::<String>(name, &value)?.parse(),
        };
        side.map(Some).map_err(|error| PyLookupError::new_err(error.to_string()))
    }

    /// The device of the option `on`.
    pub fn device(&self) -> PyResult<Option<Device>> {
        match self.side("on")? {
            Some(Against::Exact) => {
                Err(bad_value("on", "`exact` is a reference, not a device; pass it as `against`"))
            }
            Some(Against::Device(device)) => Ok(Some(device)),
            None => Ok(None),
        }
    }

    pub fn subject(&self) -> PyResult<Subject> {
        self.subject_on(self.device()?)
    }

    pub fn subject_on(&self, device: Option<Device>) -> PyResult<Subject> {
        let mut subject = Subject::new(self.required_kernel()?);
        subject.on = device.unwrap_or(subject.on);
        subject.signature = self.get("signature")?;
        subject.result = self.get("result")?;
        subject.include_folders = self.or_default("include_folders")?;
        subject.defines = self.or_default("defines")?;
        subject.cflags = self.get("cflags")?;
        subject.assume_correct = self.or_default("assume_correct")?;
        subject.device_timeout = self.duration("device_timeout")?;
        Ok(subject)
    }

    pub fn reference(&self) -> PyResult<Reference> {
        let mut reference = Reference::default();
        reference.against = self.side("against")?;
        reference.against_kernel = self.kernel("against_kernel")?;
        reference.spec = self.get("spec")?;
        reference.round = self.rounding()?;
        reference.overflow = self.overflow()?;
        reference.nan_bits = self.or_default("nan_bits")?;
        Ok(reference)
    }

    pub fn tolerance(&self) -> PyResult<Tolerance> {
        let mut tolerance = Tolerance::default();
        tolerance.max_ulp = self.get("max_ulp")?;
        tolerance.max_abs = self.get("max_abs")?;
        tolerance.max_rel = self.get("max_rel")?;
        Ok(tolerance)
    }

    pub fn exceptions(&self) -> PyResult<Exceptions> {
        let mut exceptions = Exceptions::default();
        exceptions.flags = self.choice("flags", &[("compare", true), ("ignore", false)])?.unwrap_or_default();
        exceptions.errno = self.or_default("errno")?;
        Ok(exceptions)
    }

    /// The options of a search, as it runs and as its text tells of them. They differ where the corpus is a
    /// temporary one, which only holds the cases for the result.
    pub fn search(&self) -> PyResult<(SearchOptions, SearchOptions)> {
        let mut options = SearchOptions::default();
        options.output = self.get("output")?;
        options.force = self.or_default("force")?;
        options.resume = self.or_default("resume")?;
        if options.resume && (options.force || options.output.is_none()) {
            return Err(bad_value("resume", "it needs `output`, and does not go with `force`"));
        }
        options.checkpoint_every = self.duration("checkpoint_every")?.unwrap_or(options.checkpoint_every);
        options.keep = match self.take("keep")? {
            Some(keep) if keep.eq("all")? => Keep::All,
            Some(keep) => {
                Keep::First(keep.extract().map_err(|_| bad_value("keep", "give a whole number, or \"all\""))?)
            }
            None => options.keep,
        };
        options.shard = self.parsed("shard")?;
        options.threads = self.threads()?;
        let told = options.clone();
        options.output = self.get("temporary")?.or(options.output);
        Ok((options, told))
    }

    /// How to read a file of vectors.
    pub fn vectors(&self, mut vectors: Vectors) -> PyResult<Vectors> {
        vectors.format = self.choice("format", &InputFormat::ALL.map(|format| (format.name(), format)))?;
        vectors.notation =
            self.choice("values", &[("bits", Notation::Bits), ("numbers", Notation::Numbers)])?;
        Ok(vectors)
    }
}
