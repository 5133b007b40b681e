//! Holds the program `$HALFWAY`, if that is set, to what the model gives in this process. The figures of a
//! campaign are then those of that binary.

use std::fs::{self, File};
use std::process::Command;

use halfway_program::Program;
use serde_json::{Value, json};

use super::{Case, rows};

/// Runs `halfway eval` on a kernel's file. `program` is `None` if the model refused it.
pub fn confirm(case: &Case, (file, text): (&str, &str), device: &str, program: Option<&Program>) {
    let Some(binary) = std::env::var_os("HALFWAY") else { return };
    let (folder, rows) = (tempfile::tempdir().unwrap(), rows(case.format()));
    let digits = case.format().width() as usize / 4;
    let line = |[a, b, c, d, n]: &[u64; 5]| {
        format!("0x{a:0digits$X} 0x{b:0digits$X} 0x{c:0digits$X} 0x{d:0digits$X} 0x{n:08X}\n")
    };
    fs::write(folder.path().join(file), text).unwrap();
    fs::write(folder.path().join("rows"), rows.iter().map(line).collect::<String>()).unwrap();
    let output = Command::new(binary)
        .current_dir(&folder)
        .args(["eval", &format!("{file}:{}", case.name), "--on", device, "--json"])
        .stdin(File::open(folder.path().join("rows")).unwrap())
        .output()
        .unwrap();
    let context = format!("{}\n{text}", String::from_utf8_lossy(&output.stderr));
    let Some(program) = program else { return assert_eq!(output.status.code(), Some(2), "{context}") };
    let printed: Value = serde_json::from_slice(&output.stdout).expect(&context);
    let result = |row: &[u64; 5]| format!("0x{:0digits$X}", program.evaluate(&row.map(u128::from)).unwrap());
    assert_eq!(printed["results"], json!(rows.iter().map(result).collect::<Vec<_>>()), "{context}");
    assert_eq!(printed["assumptions"], json!(program.assumptions), "{context}");
    assert_eq!(printed["evidence"], program.evidence.name(), "{context}");
}
