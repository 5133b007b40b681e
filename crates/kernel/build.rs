//! Lists the files of data/kernels/, which are embedded as the built-in kernels.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("cargo sets this variable"));
    let folder = variable("CARGO_MANIFEST_DIR").join("../../data/kernels");
    println!("cargo::rerun-if-changed={}", folder.display());
    let is_kernel = |path: &Path| path.extension().is_some_and(|x| x == "c" || x == "cu" || x == "fpcore");
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| is_kernel(path));
    paths.sort_by_key(|path| path.with_extension(""));
    let row = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default();
        format!("BuiltinKernel {{ file_name: {name:?}, source: include_str!({path:?}) }},\n")
    };
    let rows: String = paths.iter().map(row).collect();
    fs::write(variable("OUT_DIR").join("builtins.rs"), format!("&[\n{rows}]\n"))
}
