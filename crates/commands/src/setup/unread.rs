//! Kernels that no front end reads: a function of a library, Rust, and C or C++ beyond the kernel language.

use halfway_kernel::{Declaration, Diagnostic, Kernel, Language, Unread};
use halfway_program::Platform;
use halfway_real::Host;

use super::{ptx, real};
use crate::device::{Kind, PYTHON, Real};
use crate::error::WayOut;
use crate::{Device, Error, ErrorKind, KernelSource, Observer, Result, Subject};

impl KernelSource {
    /// The device that it names, if it is `lib:PATH:SYMBOL` or a Python function.
    pub(crate) fn library(&self) -> Option<Result<Device>> {
        let Self::Named(name) = self else { return None };
        let (head, _) = name.split_once(':')?;
        matches!(head.split('+').next(), Some("lib" | PYTHON)).then(|| name.parse())
    }

    /// The device that runs it unless another is named: `ieee`, if that can.
    pub(crate) fn default_device(&self) -> Device {
        let of_language = || match self.language() {
            Some(Language::Rust) => Some("host".parse()),
            Some(Language::Ptx) => Some("sm_90".parse()),
            _ => None,
        };
        self.library().or_else(of_language).and_then(Result::ok).unwrap_or_default()
    }
}

impl Subject {
    /// The kernel that is a function of a library, to be run on `device`.
    pub(super) fn of_library(&self, library: &Device, device: &Device) -> Result<Kernel> {
        let (file_name, symbol) = match library.kind() {
            Kind::Real(Real::Library { path, symbol, .. }) => (path.display().to_string(), symbol),
            Kind::Real(Real::Python { module, name, .. }) => (module.clone(), name),
            _ => unreachable!("the name starts with `lib` or `python`"),
        };
        if matches!(device.kind(), Kind::Real(Real::Exec { .. })) {
            let cause = format_args!("the kernel {library} would not be run on {device}");
            return Err(Error::new(ErrorKind::Request, cause, "to compare them, write --against for --on"));
        }
        let file = Unread { file_name, ..Unread::default() };
        let platform = Platform::standard(real::LONG_DOUBLE);
        let declaration = self.expected(symbol, &platform)?.ok_or_else(|| no_types(symbol))?;
        Ok(Kernel::declared(&file, symbol, &declaration, &platform, None))
    }

    /// The types that `--signature` or a standard name gives a function.
    fn expected(&self, function: &str, platform: &Platform) -> Result<Option<Declaration>> {
        Ok(self.stated_signature()?.or_else(|| Declaration::standard(function, platform.long_double)))
    }

    /// The kernel of a file that the front end has refused, if the device can do without its reading.
    pub(super) fn of_unread(
        &self,
        source: &KernelSource,
        (device, platform): (&Device, &Platform),
        refusal: Diagnostic,
        observer: &dyn Observer,
    ) -> Result<Kernel> {
        let file = match source {
            KernelSource::Named(name) => Unread::load(name, &self.preprocessing())?,
            KernelSource::Text { file_name, text, function } => Unread {
                file_name: file_name.clone(),
                text: text.clone(),
                function: function.clone(),
                preprocessing: self.preprocessing(),
            },
        };
        let has_compiler = match file.language() {
            Language::C | Language::Cpp | Language::Rust => true,
            // `host` has only stand-ins for CUDA's types, which say nothing of their formats.
            Language::Cuda => false,
            Language::Ptx => return ptx::kernel(&file, self.stated_signature()?, observer),
            Language::FpCore | Language::Compiled => return Err(refusal.into()),
        };
        if device.model_platform().is_some() && self.signature.is_none() {
            return Err(refused(refusal, file.language(), !file.has_spec()));
        }
        let Some(function) = file.chosen() else {
            let remedy = format!("name it, as in {}:FUNCTION", file.file_name);
            let error = Error::new(ErrorKind::Kernel, "which function to test is not plain", remedy);
            return Err(noting_refusal(error, &refusal, &file));
        };
        let expected = self.expected(&function, platform)?;
        let nvrtc = device.ptx_compiler().filter(|_| file.language() != Language::Rust);
        let declaration = match (device.kind(), nvrtc) {
            (_, Some(nvrtc)) => nvrtc.declaration(&file, &function, expected.as_ref()).map_err(Error::from),
            (Kind::Real(Real::Host { rounding }), None) if has_compiler => {
                let options = real::host_options(self, *rounding);
                Host::declaration(&file, &function, expected.as_ref(), &options).map_err(Error::from)
            }
            (_, None) => expected.ok_or_else(|| no_types(&function)),
        };
        let declaration = declaration.map_err(|error| noting_refusal(error, &refusal, &file))?;
        if file.function.is_none() {
            observer
                .tell(format_args!("the kernel is `{function}`, the last function of {}", file.file_name));
        }
        Ok(Kernel::declared(&file, &function, &declaration, platform, Some(refusal)))
    }
}

fn no_types(function: &str) -> Error {
    let remedy = "give them as --signature 'f32(f32)' or 'f16(f16 a, f16 b)'";
    Error::new(ErrorKind::Kernel, format_args!("the types of `{function}` are not known"), remedy)
}

/// The front end's refusal may be the plainer of the two: a misspelt name, or a missing header.
fn noting_refusal(error: Error, refusal: &Diagnostic, file: &Unread) -> Error {
    if file.language() == Language::Rust {
        return error;
    }
    error.noting(format_args!("halfway cannot read the file either: {refusal}"))
}

/// The front end's refusal to give a model a file, with the device that could run it in the model's place.
pub(super) fn refused(refusal: Diagnostic, language: Language, needs_spec: bool) -> Error {
    let device = match language {
        Language::Rust => Some("host"),
        // One with no place in the file is about the request: a name that the file lacks, or a malformed `-D`.
        Language::C | Language::Cpp => refusal.line().map(|_| "host"),
        Language::Cuda => refusal.line().map(|_| "sm_90+nvrtc"),
        Language::FpCore | Language::Ptx | Language::Compiled => None,
    };
    Error::from(refusal).with_way_out(device.map(|device| WayOut { device, needs_spec }))
}
