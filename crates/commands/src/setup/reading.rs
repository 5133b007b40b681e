//! A kernel is read anew for each device, since a compiler's macros and types decide what the source means.

use halfway_kernel::{Declaration, Diagnostic, Kernel, Language, Preprocessing};
use halfway_program::Platform;
use halfway_real::{Cuda, PtxCompiler};

use super::real;
use crate::device::{CUDA, Kind, Real};
use crate::{Device, KernelSource, Observer, Result, Subject};

impl KernelSource {
    pub(super) fn language(&self) -> Option<Language> {
        let (Self::Named(name) | Self::Text { file_name: name, .. }) = self;
        Language::of_reference(name)
    }

    pub(crate) fn read(
        &self,
        platform: &Platform,
        preprocessing: &Preprocessing,
    ) -> Result<Kernel, Diagnostic> {
        match self {
            Self::Named(name) => Kernel::load_for(name, platform, preprocessing),
            Self::Text { file_name, text, function } => {
                Kernel::from_source_with(file_name, text, function.as_deref(), platform, preprocessing)
            }
        }
    }
}

impl Device {
    /// The platform of a model; `None` for a device with a real compiler.
    pub(crate) fn model_platform(&self) -> Option<Platform> {
        match self.kind() {
            Kind::Model { model, options } => Some((model.platform)(model.name, options)),
            Kind::Real(_) | Kind::Nvrtc { .. } => None,
        }
    }
}

impl Subject {
    /// The folders that --cflags names serve both sides, since their headers are part of the source.
    pub(crate) fn preprocessing(&self) -> Preprocessing {
        let further = real::host_options(self, None).include_folders();
        Preprocessing {
            include_folders: [&self.include_folders[..], &further].concat(),
            defines: self.defines.clone(),
        }
    }

    /// What a device's compiler tells a file in this language. Real compilers are asked.
    pub(super) fn platform(&self, device: &Device, language: Option<Language>) -> Result<Platform> {
        let Some(language) =
            language.filter(|&language| !matches!(language, Language::FpCore | Language::Ptx))
        else {
            return Ok(device.model_platform().unwrap_or_default());
        };
        Ok(match device.kind() {
            Kind::Model { model, options } => (model.platform)(model.name, options),
            Kind::Real(Real::Host { rounding }) => real::host_options(self, *rounding).platform(language)?,
            // A job for a GPU may be submitted where there is none. Opening the device says what is missing.
            Kind::Real(Real::Cuda { options }) => {
                Cuda::platform().unwrap_or_else(|_| (CUDA.platform)("sm_90", options))
            }
            &Kind::Nvrtc { architecture, .. } => PtxCompiler { architecture, flags: Vec::new() }.platform(),
            Kind::Real(Real::Library { .. } | Real::Exec { .. } | Real::Python { .. }) => Platform::default(),
        })
    }

    /// Reads the kernel for its device.
    pub(crate) fn load(&self, observer: &dyn Observer) -> Result<Kernel> {
        match &self.result {
            Some(result) => self.load_for(&self.chosen_outputs(result)?.only()?, &self.on, observer),
            None => self.load_for(&self.kernel, &self.on, observer),
        }
    }

    /// Reads any kernel for any device, with this subject's folders and macros.
    pub(crate) fn load_for(
        &self,
        source: &KernelSource,
        device: &Device,
        observer: &dyn Observer,
    ) -> Result<Kernel> {
        let stated = self.stated_signature()?;
        let kernel = match source.library() {
            Some(library) => self.of_library(&library?, device)?,
            None => {
                let platform = self.platform(device, source.language())?;
                let read = source.read(&platform, &self.preprocessing());
                read.or_else(|refusal| self.of_unread(source, (device, &platform), refusal, observer))?
            }
        };
        kernel.notices().iter().for_each(|notice| observer.notice(notice));
        Ok(match stated {
            Some(stated) => kernel.with_signature(&stated)?,
            None => kernel,
        })
    }

    pub(super) fn stated_signature(&self) -> Result<Option<Declaration>> {
        Ok(self.signature.as_deref().map(str::parse).transpose()?)
    }

    /// Reads the subject's kernel again for the reference's device.
    pub(crate) fn reload(&self, kernel: &Kernel, device: &Device, observer: &dyn Observer) -> Result<Kernel> {
        let other = match kernel.for_platform(&self.platform(device, Some(kernel.language()))?) {
            Ok(other) => other,
            // A real compiler's macros may lead to code that only it can read.
            Err(_) if device.model_platform().is_none() => {
                let (file_name, text) = (kernel.file_name().to_owned(), kernel.source().to_owned());
                let source = KernelSource::Text { file_name, text, function: Some(kernel.name().to_owned()) };
                return self.load_for(&source, device, observer);
            }
            Err(refusal) => return Err(refusal.into()),
        };
        let is_new = |notice: &&String| !kernel.notices().contains(notice);
        other.notices().iter().filter(is_new).for_each(|notice| observer.notice(notice));
        Ok(other)
    }
}
