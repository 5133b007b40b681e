//! Devices, and the reading of their names.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use halfway_float::Rounding;
use halfway_program::lower::Model;
use halfway_real::{Halves, LineFormat};
use serde::{Serialize, Serializer};

use crate::embed::Callable;
use crate::{Error, ErrorKind, Result};

/// The name that the correctly rounded spec has in place of a device's.
pub(crate) const EXACT: &str = "exact";

/// The family of the devices that the Python module makes.
pub(crate) const PYTHON: &str = "python";

/// One line for each vendor's crate, with whether its chips raise exception flags.
const VENDORS: &[(&[Model], bool)] = &[
    (halfway_model_cpu::MODELS, true),
    (halfway_model_nvidia::MODELS, false),
    (halfway_model_amd::MODELS, false),
];

/// Every model.
pub(crate) fn models() -> impl Iterator<Item = &'static Model> {
    VENDORS.iter().flat_map(|(models, _)| *models)
}

/// The options of the device `cuda`, which are those of NVIDIA's models.
pub(crate) const CUDA: Model = Model { name: "cuda", ..halfway_model_nvidia::MODELS[0] };

/// The option by which an NVIDIA chip gets its code from the real compiler.
const NVRTC: &str = "nvrtc";

/// 90 for `sm_90`.
pub(crate) fn architecture_of(family: &str) -> Option<u32> {
    let number = family.strip_prefix("sm_")?.parse().ok()?;
    (family == format!("sm_{number}")).then_some(number)
}

/// What runs a kernel: a model, or real code. Parse it from its name; the default is `ieee`.
///
/// ```
/// # use halfway_commands::Device;
/// let model: Device = "sm_90+fast-math".parse()?;
/// let library: Device = "lib:libm.so.6:expf".parse()?;
/// assert!(library.is_real() && !model.is_real());
/// # Ok::<(), halfway_commands::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Device {
    /// As `--on` takes it. A model's options are in the catalogue's order.
    name: String,
    kind: Kind,
    /// Whether its machine code is read into a program.
    is_lifted: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Model {
        model: &'static Model,
        options: Vec<&'static str>,
    },
    /// NVRTC's PTX for an architecture (90 for `sm_90`), on the model's instructions.
    Nvrtc {
        architecture: u32,
        options: Vec<&'static str>,
    },
    Real(Real),
}

/// A device that runs code.
#[derive(Clone, Debug)]
pub(crate) enum Real {
    Host {
        rounding: Option<Rounding>,
    },
    Cuda {
        options: Vec<&'static str>,
    },
    Library {
        path: PathBuf,
        symbol: String,
        halves: Halves,
        rounding: Option<Rounding>,
    },
    Exec {
        command: String,
        lines: LineFormat,
    },
    /// A function of the program that embeds us. One that is known only by its name cannot be opened.
    Python {
        module: String,
        name: String,
        callable: Option<Arc<dyn Callable>>,
    },
}

impl Device {
    /// A model with options that it accepts, in the catalogue's order.
    pub(crate) fn of_model(model: &'static Model, options: Vec<&'static str>) -> Self {
        let name = [&[model.name], options.as_slice()].concat().join("+");
        Self { name, kind: Kind::Model { model, options }, is_lifted: false }
    }

    /// The same chip and options with NVRTC's code, if it is the model of a chip that NVRTC knows.
    pub(crate) fn with_nvrtc(&self) -> Option<Self> {
        let Kind::Model { model, .. } = self.kind else { return None };
        // CUDA 12, the oldest that will do, starts at sm_50.
        (architecture_of(model.name)? >= 50).then(|| format!("{self}+{NVRTC}").parse().ok())?
    }

    /// This device with its function, if it is a Python function's.
    pub(crate) fn calling(mut self, function: Arc<dyn Callable>) -> Self {
        if let Kind::Real(Real::Python { callable, .. }) = &mut self.kind {
            *callable = Some(function);
        }
        self
    }

    /// Whether it runs real code, and is no model.
    pub fn is_real(&self) -> bool {
        matches!(self.kind, Kind::Real(_))
    }

    /// Whether opening it needs an NVIDIA GPU.
    pub(crate) fn needs_gpu(&self) -> bool {
        matches!(self.kind, Kind::Real(Real::Cuda { .. }))
    }

    pub(crate) fn kind(&self) -> &Kind {
        &self.kind
    }

    pub(crate) fn is_lifted(&self) -> bool {
        self.is_lifted
    }

    /// Whether it runs machine code on this processor, which can be lifted.
    pub(crate) fn is_native(&self) -> bool {
        matches!(self.kind, Kind::Real(Real::Host { .. } | Real::Library { .. }))
    }

    pub(crate) fn is_host(&self) -> bool {
        matches!(self.kind, Kind::Real(Real::Host { .. }))
    }

    /// Whether it is the model of a chip that raises exception flags, which no GPU does.
    pub(crate) fn has_flags(&self) -> bool {
        let Kind::Model { model, .. } = self.kind else { return false };
        VENDORS.iter().any(|(models, has)| *has && models.iter().any(|own| own.name == model.name))
    }

    /// Whether it is compiled code whose `errno` can be read.
    pub(crate) fn has_errno(&self) -> bool {
        matches!(self.kind, Kind::Real(Real::Host { .. } | Real::Library { .. }))
    }

    /// The rounding mode among its options: that of `ieee+rz`.
    pub(crate) fn rounding(&self) -> Option<Rounding> {
        match &self.kind {
            Kind::Model { options, .. } => options.iter().copied().find_map(Rounding::from_name),
            Kind::Real(Real::Host { rounding } | Real::Library { rounding, .. }) => *rounding,
            Kind::Real(Real::Cuda { .. } | Real::Exec { .. } | Real::Python { .. }) | Kind::Nvrtc { .. } => {
                None
            }
        }
    }

    /// The same real code in a directed mode, if it can be run in one and its name does not say which.
    pub(crate) fn in_mode(&self, mode: Rounding) -> Option<Self> {
        let is_open = matches!(
            self.kind,
            Kind::Real(Real::Host { rounding: None } | Real::Library { rounding: None, .. })
        );
        let (head, target) = self.name.split_at(self.name.find(':').unwrap_or(self.name.len()));
        (is_open && !mode.is_nearest()).then(|| format!("{head}+{mode}{target}").parse().ok())?
    }
}

impl Default for Device {
    fn default() -> Self {
        "ieee".parse().expect("the catalogue has `ieee`")
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        // A name is a family, then its options, then for some families a colon and what to run.
        let (head, target) = name.split_once(':').map_or((name, None), |(head, rest)| (head, Some(rest)));
        let mut words = head.split('+');
        let family = words.next().unwrap_or_default();
        let mut options: Vec<_> = words.collect();
        let lift = options.iter().position(|&option| option == "lift" && matches!(family, "lib" | "host"));
        let is_lifted = lift.map(|at| options.remove(at)).is_some();
        if let (Some(architecture), None) = (architecture_of(family), target)
            && options.contains(&NVRTC)
        {
            options.retain(|&option| option != NVRTC);
            let options = Model { name: "sm_NN+nvrtc", ..CUDA }.choose(&options)?;
            let name = [&[family, NVRTC], options.as_slice()].concat().join("+");
            return Ok(Self { name, kind: Kind::Nvrtc { architecture, options }, is_lifted: false });
        }
        let real = match (family, target) {
            ("lib", _) => library(name, &options, target)?,
            ("exec", _) => exec(name, &options, target)?,
            (PYTHON, Some(target)) => {
                let (module, name) = target.split_once(':').unwrap_or(("", target));
                Real::Python { module: module.to_owned(), name: name.to_owned(), callable: None }
            }
            ("host", _) => match split_mode(&options) {
                (rounding, []) if target.is_none() => Real::Host { rounding },
                _ => {
                    let cause = format!(
                        "`{name}`: the `host` device has no options but lift, and one of rn, rz, ru and rd"
                    );
                    return Err(refusal(cause, "give compiler flags with --cflags"));
                }
            },
            ("cuda", None) => Real::Cuda { options: CUDA.choose(&options)? },
            ("cuda", Some(_)) => {
                let cause = format!("unknown device `{name}`");
                return Err(refusal(cause, "options follow a plus sign: cuda+fast-math"));
            }
            (EXACT, None) => {
                return Err(refusal("`exact` is a reference, not a device", "write --against exact"));
            }
            (_, None) => {
                let model = models().find(|model| model.name == family).ok_or_else(|| unknown(family))?;
                return Ok(Self::of_model(model, model.choose(&options)?));
            }
            (_, Some(_)) => return Err(unknown(name)),
        };
        Ok(Self { name: name.to_owned(), kind: Kind::Real(real), is_lifted })
    }
}

fn refusal(cause: impl fmt::Display, remedy: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Device, cause, remedy)
}

/// The rounding mode of C that is the first or the last of some options, and the others.
fn split_mode<'a>(options: &'a [&'a str]) -> (Option<Rounding>, &'a [&'a str]) {
    let mode = |name: &str| {
        Rounding::from_name(name).filter(|mode| !matches!(mode, Rounding::NearestAway | Rounding::Odd))
    };
    match options {
        [name, rest @ ..] | [rest @ .., name] if mode(name).is_some() => (mode(name), rest),
        _ => (None, options),
    }
}

/// Reads `lib:PATH:SYMBOL`.
fn library(name: &str, options: &[&str], target: Option<&str>) -> Result<Real> {
    let malformed = || {
        refusal(
            format_args!("`{name}` does not name a function in a library"),
            "write lib:PATH:SYMBOL, such as lib:libm.so.6:fmaf; its options are lift, bits or native, and rn, rz, ru or rd",
        )
    };
    let parts = target.and_then(|target| target.rsplit_once(':'));
    let (path, symbol) =
        parts.filter(|(path, symbol)| !path.is_empty() && !symbol.is_empty()).ok_or_else(malformed)?;
    let (rounding, options) = split_mode(options);
    let halves = match options {
        [] => Halves::Detect,
        ["bits"] => Halves::Bits,
        ["native"] => Halves::Native,
        _ => return Err(malformed()),
    };
    Ok(Real::Library { path: path.into(), symbol: symbol.to_owned(), halves, rounding })
}

/// Reads `exec:COMMAND`.
fn exec(name: &str, options: &[&str], target: Option<&str>) -> Result<Real> {
    let (lines, command) = match (options, target.filter(|command| !command.trim().is_empty())) {
        ([], Some(command)) => (LineFormat::Rows, command),
        (["testfloat"], Some(command)) => (LineFormat::TestFloat, command),
        _ => {
            let remedy = "write exec:COMMAND, or exec+testfloat:COMMAND for TestFloat's lines";
            return Err(refusal(format_args!("`{name}` does not name a command"), remedy));
        }
    };
    Ok(Real::Exec { command: command.to_owned(), lines })
}

/// The refusal names the model that is spelled alike, but for case and punctuation, or known by another name.
fn unknown(name: &str) -> Error {
    let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let written = plain(name);
    let wanted = match written.as_str() {
        "h100" | "h200" | "hopper" | "sm90a" => "sm90",
        "a100" => "sm80",
        "v100" => "sm70",
        "b200" | "blackwell" | "sm100a" => "sm100",
        "sm120a" => "sm120",
        "mi100" | "cdna1" => "gfx908",
        "mi210" | "mi250" | "mi250x" | "cdna2" => "gfx90a",
        "mi300" | "mi300x" | "cdna3" => "gfx942",
        "amd64" | "x64" | "x86" | "sse" | "sse2" => "x8664",
        "arm" | "arm64" => "aarch64",
        "riscv" | "rv64" => "riscv64",
        "i386" | "387" => "x87",
        "ieee754" => "ieee",
        other => other,
    };
    let alike = models().find(|model| plain(model.name) == wanted);
    let is_later_chip = architecture_of(name).is_some_and(|number| number > 80);
    let meant = alike.map(|model| model.name.to_owned()).or(is_later_chip.then(|| format!("{name}+nvrtc")));
    let hint = meant.map_or(String::new(), |meant| format!("did you mean `{meant}`? "));
    refusal(format_args!("unknown device `{name}`"), format_args!("{hint}`halfway devices` lists them all"))
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

impl Serialize for Device {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What gives a result: the correctly rounded spec, or a device. It parses from `exact` or a device's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Against {
    /// The spec, evaluated exactly and rounded once.
    Exact,
    /// A kernel on this device.
    Device(Device),
}

impl Against {
    pub(crate) fn device(&self) -> Option<&Device> {
        match self {
            Self::Exact => None,
            Self::Device(device) => Some(device),
        }
    }
}

impl FromStr for Against {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if name == EXACT { Ok(Self::Exact) } else { name.parse().map(Self::Device) }
    }
}

impl fmt::Display for Against {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact => f.pad(EXACT),
            Self::Device(device) => device.fmt(f),
        }
    }
}

impl Serialize for Against {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
