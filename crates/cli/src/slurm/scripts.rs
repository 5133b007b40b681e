//! The two job scripts.

use std::path::Path;

use halfway_commands::words::shell_word;

use super::Submission;
use crate::command_line;
use crate::error::{Error, Result};

/// The options that the tasks do not inherit, by clap's names for them.
const OWN_OPTIONS: [&str; 5] = ["slurm", "sbatch", "output", "force", "resume"];

/// The body of a task. `$task` is the number of its shard.
const TASK: &str = r#"
# Slurm sends USR1 shortly before the time limit: make a checkpoint, and queue again.
trap 'out_of_time=yes; kill -TERM $search' USR1
search &
search=$!
# A signal ends a wait early, so wait until the search has really gone.
while wait $search; status=$?; kill -0 $search 2>/dev/null; do :; done
# 1 says that a result is beyond the tolerance. The shard is done all the same.
[ $status = 1 ] && status=0
# 137 is SIGKILL, as from a node that is short of memory. That is tried again, but not for ever.
if { [ -n "$out_of_time" ] && [ $status != 0 ]; } || { [ $status = 137 ] && [ "${SLURM_RESTART_COUNT:-0}" -lt 5 ]; }; then
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
fi
exit $status
"#;

impl Submission<'_> {
    /// The option that sends a job's output to `log` in the folder, as a command line takes it.
    pub(super) fn log_option(&self, log: &str) -> Result<String> {
        let folder = std::env::current_dir()?.join(&self.folder);
        // Slurm reads `%` in a file name as a pattern.
        Ok(format!("--output={}/{log}", text(&folder)?.replace('%', "%%")))
    }

    /// The start of a job script: our directives, then the user's, which override them.
    fn preamble(&self, log: &str, directives: &[String], user: &[String]) -> Result<String> {
        let own =
            [directive_word(&self.log_option(log)?), "--open-mode=append --requeue --nodes=1".to_owned()];
        let lines: String =
            own.iter().chain(directives).chain(user).map(|line| format!("#SBATCH {line}\n")).collect();
        Ok(format!("#!/bin/sh\n{lines}cd {} || exit 2\n", shell_word(text(&std::env::current_dir()?)?)))
    }

    /// The script's argument is the shard of the array's task 0. `user` are the user's directives.
    pub(super) fn search_script(&self, user: &[String]) -> Result<String> {
        let words: Vec<_> =
            command_line::exactly(&OWN_OPTIONS)?.iter().map(|word| shell_word(word)).collect();
        let (command, inherited) = (&words[0], words[1..].join(" "));
        let mut directives = vec![format!("--job-name=halfway-{command} --signal=B:USR1@20")];
        directives.extend(self.options.threads.map(|threads| format!("--cpus-per-task={threads}")));
        let threads =
            if self.options.threads.is_some() { "" } else { " --threads \"${SLURM_CPUS_ON_NODE:-1}\"" };
        let (folder, shards) = (shell_word(text(&self.folder)?), self.shards);
        let own = format!("--shard \"$task/{shards}\" --output={folder}/\"$task.hwc\" --resume{threads}");
        let search = format!("exec {} {command} {own} \\\n        {inherited}", program()?);
        let preamble = self.preamble("%a.log", &directives, user)?;
        Ok(format!(
            "{preamble}task=$((SLURM_ARRAY_TASK_ID + ${{1:-0}}))\nsearch() {{\n    {search}\n}}\n{TASK}"
        ))
    }

    pub(super) fn merge_script(&self, user: &[String]) -> Result<String> {
        let (folder, output) = (shell_word(text(&self.folder)?), shell_word(text(self.output)?));
        let last = self.shards - 1;
        let gather = format!(
            "for task in $(seq 0 {last}); do\n    [ -s {folder}/$task.hwc ] && set -- \"$@\" {folder}/$task.hwc\ndone"
        );
        let merge =
            format!("exec {} corpus merge --require-all --force --output={output} -- \"$@\"", program()?);
        Ok(format!(
            "{}{gather}\n{merge}\n",
            self.preamble("merge.log", &["--job-name=halfway-merge".to_owned()], user)?
        ))
    }
}

/// A word as a `#SBATCH` line must hold it. Slurm reads quotes as a shell does.
pub(super) fn directive_word(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\"'\"'\""))
}

pub(super) fn text(path: &Path) -> Result<&str> {
    let text = path.to_str().filter(|text| !text.contains(['\n', '\\']));
    text.ok_or_else(|| Error::new(format_args!("a job script cannot name {path:?}"), "use a plainer name"))
}

fn program() -> Result<String> {
    let words = command_line::program()?;
    let words = words.iter().map(|word| text(Path::new(word)).map(shell_word));
    Ok(words.collect::<Result<Vec<_>>>()?.join(" "))
}
