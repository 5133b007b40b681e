//! The catalogue of device models, and the reading of a device's name.

use halfway_program::Device;
use halfway_program::lower::{Model, OptionError};

/// One line for each vendor's crate.
const VENDORS: &[&[Model]] =
    &[halfway_model_cpu::MODELS, halfway_model_nvidia::MODELS, halfway_model_amd::MODELS];

/// Why a name is not that of a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DeviceError {
    /// No model has this name.
    #[error("unknown device `{name}`; {}`halfway devices` lists them all", hint(name))]
    Unknown {
        /// The name, without options.
        name: String,
    },
    /// The options are not the model's.
    #[error(transparent)]
    Options(#[from] OptionError),
}

/// Every model.
pub fn models() -> impl Iterator<Item = &'static Model> {
    VENDORS.iter().copied().flatten()
}

/// The model with this name and these options: `sm_90+fast-math`.
pub fn model(name: &str) -> Result<Box<dyn Device>, DeviceError> {
    let (base, options) = split(name);
    let model = models().find(|model| model.name == base);
    Ok(model.ok_or_else(|| DeviceError::Unknown { name: base.to_owned() })?.device(&options)?)
}

/// A device's name, and the options that follow it.
pub(crate) fn split(name: &str) -> (&str, Vec<&str>) {
    let mut parts = name.split('+');
    (parts.next().unwrap_or_default(), parts.collect())
}

/// Neighbours in the catalogue, in few words: `sm_10 to sm_90`.
pub fn span(names: &[String]) -> String {
    match names {
        [first, _, .., last] => format!("{first} to {last}"),
        _ => names.join(", "),
    }
}

/// Names the model that is spelled alike, but for case and punctuation, or known by another name.
fn hint(name: &str) -> String {
    let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let wanted = match plain(name).as_str() {
        "h100" | "h200" | "hopper" | "sm90a" => "sm90",
        "a100" => "sm80",
        "amd64" | "x64" | "x86" | "sse" | "sse2" => "x8664",
        "arm" | "arm64" => "aarch64",
        "riscv" | "rv64" => "riscv64",
        "i386" | "387" => "x87",
        "ieee754" => "ieee",
        other => other,
    }
    .to_owned();
    let alike = models().find(|model| plain(model.name) == wanted);
    alike.map_or(String::new(), |model| format!("did you mean `{}`? ", model.name))
}
