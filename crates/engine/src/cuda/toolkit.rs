//! Where NVRTC and CUDA's headers are installed.

use std::env;
use std::path::{Path, PathBuf};

/// Names the folder that holds `lib/` or `lib64/`, and `include/`. When it is set, nothing else is tried.
pub(super) const VARIABLE: &str = "HALFWAY_CUDA";

const LIBRARY_NAMES: [&str; 3] = ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"];

/// The header that every installation with headers has.
pub(super) const HEADER: &str = "cuda_fp16.h";

/// What to hand to the dynamic loader, the preferred first.
pub(super) fn libraries() -> Vec<PathBuf> {
    let folders = roots().into_iter().flat_map(|root| ["lib64", "lib", ""].map(|folder| root.join(folder)));
    let files = folders.flat_map(|folder| LIBRARY_NAMES.map(|name| folder.join(name)));
    let on_search_path = LIBRARY_NAMES.map(PathBuf::from).into_iter().filter(|_| chosen().is_none());
    files.filter(|file| file.is_file()).chain(on_search_path).collect()
}

/// The folder of CUDA's headers, preferably those installed with `library`.
pub(super) fn headers(library: &Path) -> Option<PathBuf> {
    let own =
        library.ancestors().skip(1).take(2).filter(|root| !root.as_os_str().is_empty()).map(Path::to_owned);
    // CUDA 12's Python wheels keep the headers in a package beside NVRTC's.
    let places = ["include", "../cuda_runtime/include", "targets/x86_64-linux/include"];
    let system = chosen().is_none().then(|| PathBuf::from("/usr"));
    let folders = own.chain(roots()).chain(system).flat_map(|root| places.map(|place| root.join(place)));
    folders.into_iter().find(|folder| folder.join(HEADER).is_file())
}

/// The files beside `library` that it loads by name while it compiles.
pub(super) fn companions(library: &Path) -> Vec<PathBuf> {
    let folder = library.parent().map(children).unwrap_or_default();
    folder.into_iter().filter(|file| is_named(file, "libnvrtc-builtins.so.")).collect()
}

fn chosen() -> Option<PathBuf> {
    variable(VARIABLE)
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn roots() -> Vec<PathBuf> {
    if let Some(root) = chosen() {
        return vec![root];
    }
    let mut roots: Vec<_> =
        ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(variable).collect();
    let programs: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let prefixes_with = |program: &'static str| {
        programs.iter().filter(move |bin| bin.join(program).is_file()).filter_map(|bin| bin.parent())
    };
    roots.extend(prefixes_with("nvcc").map(Path::to_owned));
    roots.extend(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    let user = variable("HOME").map(|home| home.join(".local"));
    roots.extend(prefixes_with("python3").chain(user.as_deref()).flat_map(wheels));
    roots
}

/// The folders into which pip puts NVRTC under a Python's prefix.
fn wheels(prefix: &Path) -> Vec<PathBuf> {
    let pythons = children(&prefix.join("lib")).into_iter().filter(|folder| is_named(folder, "python3"));
    let packages =
        pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)));
    packages.flat_map(|folder| ["nvidia/cu13", "nvidia/cuda_nvrtc"].map(|name| folder.join(name))).collect()
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn is_named(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
}
