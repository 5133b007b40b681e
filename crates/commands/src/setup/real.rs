//! The real devices: the one place where a command compiles, loads or starts someone else's code.

use std::path::Path;
use std::sync::Arc;

use halfway_engine::RealDevice;
use halfway_float::{Format, Parameter, Rounding, Signature, Type};
use halfway_kernel::Kernel;
use halfway_model_nvidia::compiler_flag;
use halfway_program::graph::CType;
use halfway_real::{Cuda, Exec, Halves, Host, HostOptions, Library, Patience, Relabelled};

use crate::device::Real;
use crate::{Device, Error, ErrorKind, Observer, Result, Subject};

/// The format of this machine's `long double`.
pub(super) const LONG_DOUBLE: Format = if cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
    Format::F80
} else if cfg!(target_vendor = "apple") {
    Format::F64
} else {
    Format::F128
};

/// Opens `device`, which is `real`, for a kernel.
pub fn open(
    kernel: &Kernel,
    device: &Device,
    real: &Real,
    subject: &Subject,
    observer: &dyn Observer,
) -> Result<Arc<dyn RealDevice>> {
    let written = kernel.as_written();
    let (signature, own) = (signature(kernel), signature(&written));
    // These call the code with its own types. `host` converts in the code that it compiles.
    let calls_as_written = matches!(real, Real::Cuda { .. } | Real::Library { .. });
    if calls_as_written && (own.types() != signature.types() || own.result != signature.result) {
        return Ok(Arc::new(Relabelled::new(open(&written, device, real, subject, observer)?, signature)));
    }
    let patience = patience(subject, observer);
    Ok(match real {
        Real::Host { rounding } => {
            let options = HostOptions { patience, ..host_options(subject, *rounding) };
            Arc::new(Host::compile(kernel, &options)?)
        }
        Real::Cuda { options } => {
            let flags: Vec<_> = options.iter().copied().filter_map(compiler_flag).collect();
            Arc::new(Cuda::open(kernel, &flags, &patience).map_err(|error| Error::from(error).at(device))?)
        }
        Real::Library { path, symbol, halves, rounding } => {
            let library = library(path, symbol, *halves, &signature, &patience, observer)?;
            Arc::new(library.with_rounding(rounding.unwrap_or_default())?)
        }
        Real::Exec { command, lines } => Arc::new(Exec::new(command, &signature, *lines, &patience)),
        Real::Python { callable: Some(callable), .. } => callable.open(&signature),
        Real::Python { callable: None, .. } => {
            let remedy = "pass the function itself to the Python module `halfway`";
            return Err(Error::new(
                ErrorKind::Device,
                format_args!("`{device}` is a Python function"),
                remedy,
            ));
        }
    })
}

/// The function that a device runs on this processor; `None` for a device that runs elsewhere.
pub fn machine_code(
    kernel: &Kernel,
    real: &Real,
    subject: &Subject,
    observer: &dyn Observer,
) -> Result<Option<Library>> {
    let patience = patience(subject, observer);
    Ok(match real {
        Real::Library { path, symbol, halves, rounding } => {
            let library =
                library(path, symbol, *halves, &signature(&kernel.as_written()), &patience, observer)?;
            Some(library.with_rounding(rounding.unwrap_or_default())?)
        }
        Real::Host { rounding } => {
            let options = HostOptions { patience, ..host_options(subject, *rounding) };
            Some(Host::compile(kernel, &options)?.as_library()?)
        }
        Real::Cuda { .. } | Real::Exec { .. } | Real::Python { .. } => None,
    })
}

fn patience(subject: &Subject, observer: &dyn Observer) -> Patience {
    Patience {
        timeout: subject.device_timeout.unwrap_or(Patience::default().timeout),
        stop: observer.stop_flag().unwrap_or_default(),
    }
}

/// What the `host` device's compiler is told.
pub fn host_options(subject: &Subject, rounding: Option<Rounding>) -> HostOptions {
    HostOptions {
        cflags: subject.cflags.clone().unwrap_or_default(),
        rounding: rounding.unwrap_or_default(),
        ..HostOptions::default()
    }
}

fn library(
    path: &Path,
    symbol: &str,
    halves: Halves,
    signature: &Signature,
    patience: &Patience,
    observer: &dyn Observer,
) -> Result<Library> {
    let library = Library::open(path, symbol, signature, halves, patience)?;
    for format in library.passed_as_bits().iter().filter(|_| halves == Halves::Detect) {
        observer.tell(format_args!(
            "`{symbol}` seems to pass {format} as an integer; if not, write lib+native:{}:{symbol}",
            path.display()
        ));
    }
    Ok(library)
}

/// Refuses `--cflags` where no compiler would see them. `other` is the reference's device.
pub fn check_cflags(subject: &Subject, other: Option<&Device>) -> Result<()> {
    if subject.cflags.is_some() && !subject.on.is_host() && !other.is_some_and(Device::is_host) {
        let remedy = "add --on host or --against host";
        return Err(Error::new(ErrorKind::Request, "--cflags is for the `host` device", remedy));
    }
    Ok(())
}

/// A kernel's signature, where `long double` has this machine's format.
pub fn signature(kernel: &Kernel) -> Signature {
    signature_with(kernel, LONG_DOUBLE)
}

/// The same, where it has another.
pub(super) fn signature_with(kernel: &Kernel, long_double: Format) -> Signature {
    let ty = |ty| match ty {
        CType::Int(int) => Type::Int(int),
        CType::Float => Type::F32,
        CType::Double => Type::F64,
        CType::LongDouble => Type::Float(long_double),
        CType::Fixed(format) => Type::Float(format),
    };
    let parameters =
        kernel.parameters().iter().map(|(name, own)| Parameter { name: name.clone(), ty: ty(*own) });
    Signature { parameters: parameters.collect(), result: ty(kernel.result()) }
}
