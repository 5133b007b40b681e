//! The built-in kernels: the files of data/kernels/.

/// A kernel file that is embedded in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltinKernel {
    file_name: &'static str,
    source: &'static str,
}

/// Every built-in kernel, by name.
pub fn builtins() -> &'static [BuiltinKernel] {
    include!(concat!(env!("OUT_DIR"), "/builtins.rs"))
}

impl BuiltinKernel {
    /// The name that [`crate::Kernel::load`] takes: the file's, without its extension.
    pub fn name(&self) -> &'static str {
        self.file_name.rsplit_once('.').map_or(self.file_name, |(name, _)| name)
    }

    /// The file's name.
    pub fn file_name(&self) -> &'static str {
        self.file_name
    }

    /// The file's text.
    pub fn source(&self) -> &'static str {
        self.source
    }

    /// The file's first comment line.
    pub fn description(&self) -> &'static str {
        let comment = |line: &'static str| ["//", "/*", ";"].iter().find_map(|mark| line.strip_prefix(mark));
        let line = self.source.lines().find_map(comment).unwrap_or_default();
        line.trim_start_matches(';').trim_end_matches("*/").trim()
    }
}
