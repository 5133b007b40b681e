//! Each CUDA loop against the CPU's: compiled for this machine, as recorded on an H100, and on a GPU if
//! there is one. With `HALFWAY_RECORD=FILE`, the last test of a loop writes its new recording.

mod sieve;
mod walk;

use std::io::Write as _;
use std::process::Command;

use halfway_engine::cuda::Nvrtc;

use super::*;

/// What stands for CUDA when each thread of a kernel runs in turn.
const PRELUDE: &str = r#"
#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>
#define __device__
#define __global__
#define __ffs __builtin_ffs
typedef unsigned long long word;
struct { unsigned x; } blockIdx, blockDim = {1}, threadIdx;
static word atomicAdd(word *count, word step) { return (*count += step) - step; }
static word __umul64hi(word a, word b) { return (unsigned __int128)a * b >> 64; }
static word __double_as_longlong(double x) { word bits; return memcpy(&bits, &x, 8), bits; }
"#;

fn skip(what: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "skipped: {what}");
}

/// A kernel and a `main` that reads words and writes hits, compiled for this machine.
struct OnHost(tempfile::TempDir);

impl OnHost {
    fn new(kernel: &str, main: &str) -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("host.cpp"), [PRELUDE, kernel, main].concat()).unwrap();
        let arguments = ["-O1", "-ffp-contract=off", "host.cpp", "-o", "host"];
        let Ok(status) = Command::new("c++").current_dir(&folder).args(arguments).status() else {
            skip("a CUDA loop on the host, for want of a C++ compiler");
            return None;
        };
        assert!(status.success());
        Some(Self(folder))
    }

    fn run<T>(&self, words: impl IntoIterator<Item = u64>, decode: fn(u64, u64) -> T) -> Vec<T> {
        let path = |name| self.0.path().join(name);
        std::fs::write(path("input"), words.into_iter().flat_map(u64::to_ne_bytes).collect::<Vec<_>>())
            .unwrap();
        let output =
            Command::new(path("host")).stdin(std::fs::File::open(path("input")).unwrap()).output().unwrap();
        let word = |bytes: &[u8]| u64::from_ne_bytes(bytes.try_into().unwrap());
        output.stdout.chunks(16).map(|hit| decode(word(&hit[..8]), word(&hit[8..]))).collect()
    }
}

/// FNV-1a of a kernel without its comments and spacing.
fn fingerprint(kernel: &str) -> String {
    let code = kernel.lines().flat_map(|line| line.split("//").next().unwrap_or("").split_whitespace());
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
    format!("{:016x}", code.flat_map(str::bytes).fold(0xCBF2_9CE4_8422_2325, step))
}

/// The rows that a recording of this kernel has for a sheet, without the sheet's number.
fn recorded<'a>(recording: &'a str, kernel: &str, sheet: usize) -> Vec<Vec<&'a str>> {
    assert!(
        recording.contains(&fingerprint(kernel)),
        "the kernel has changed: run its tests on a GPU with HALFWAY_RECORD set"
    );
    let rows = recording.lines().filter_map(|line| line.strip_prefix(&format!("{sheet}\t")));
    rows.map(|row| row.split('\t').collect()).collect()
}

fn gpu() -> Option<GpuKernel> {
    match GpuKernel::open() {
        Err(CudaError::Missing(what)) => {
            skip(format_args!("a CUDA loop on a GPU: {what}"));
            None
        }
        kernel => Some(kernel.unwrap()),
    }
}

fn record(text: &str) {
    if let Some(path) = std::env::var_os("HALFWAY_RECORD") {
        std::fs::write(path, text).unwrap();
    }
}

#[test]
fn nvrtc_compiles_the_kernels() {
    match Nvrtc::load() {
        Ok(nvrtc) => {
            for kernel in [SIEVE, WALK] {
                assert!(!nvrtc.compile(kernel, 90, &FLAGS).unwrap().bytes().is_empty());
            }
        }
        Err(missing) => skip(format_args!("compiling the CUDA loops: {missing}")),
    }
}
