//! `--slurm N`: submits a search as a job array of N shards, and a job that merges them.
//!
//! Every task runs with `--resume`, so one that Slurm starts again goes on from its last checkpoint. The
//! shards, the logs and the two job scripts lie in a folder beside the corpus.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::{CommandFactory, FromArgMatches};
use halfway_corpus::{Difference, Header, Reader, Shard};

use crate::error::{Error, Result, Status};
use crate::options::SearchOptions;
use crate::output::{Report, counted, shell_word};

/// The options that the tasks do not inherit, by clap's names for them.
const OWN_OPTIONS: [&str; 5] = ["slurm", "sbatch", "output", "force", "resume"];

/// The body of a task. `$task` is its number.
const TASK: &str = r#"
# Slurm sends USR1 shortly before the time limit: make a checkpoint, and queue again.
trap 'out_of_time=yes; kill -TERM $search' USR1
search &
search=$!
# A signal ends a wait early, so wait until the search has really gone.
while wait $search; status=$?; kill -0 $search 2>/dev/null; do :; done
# 137 is SIGKILL, as from a node that is short of memory. That is tried again, but not for ever.
if { [ -n "$out_of_time" ] && [ $status != 0 ]; } || { [ $status = 137 ] && [ "${SLURM_RESTART_COUNT:-0}" -lt 5 ]; }; then
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_$task"
fi
exit $status
"#;

/// The options for a cluster.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct SlurmOptions {
    /// Submit the search to Slurm as N shards, with a job that merges them into the corpus
    #[arg(long, value_name = "N", requires = "output", conflicts_with_all = ["shard", "deny"],
        value_parser = clap::value_parser!(u32).range(1..=i64::from(Shard::MAX_COUNT)))]
    pub slurm: Option<u32>,

    /// Options for sbatch, such as '--partition=short --time=4:00:00'. Repeat it for more
    #[arg(long, value_name = "OPTIONS", requires = "slurm", allow_hyphen_values = true)]
    pub sbatch: Vec<String>,
}

/// Submits the command line as it stands if it has `--slurm` and asks for a GPU, which a login node may lack.
/// Any other search is first set up here, so that a mistake shows at once.
pub fn submit_if_on_gpus() -> Option<Result> {
    let matches = crate::Cli::command().try_get_matches().ok()?;
    let (_, search) = matches.subcommand()?;
    search.try_get_raw("slurm").ok()??;
    let devices = ["on", "against", "engine"].into_iter().filter_map(|name| search.try_get_raw(name).ok()?);
    devices
        .flatten()
        .find(|name| matches!(name.to_string_lossy().split('+').next(), Some("cuda" | "gpu")))?;
    Some(Submission::of(&SearchOptions::from_arg_matches(search).ok()?, None)?.submit())
}

/// A search on its way to Slurm.
pub struct Submission<'a> {
    options: &'a SearchOptions,
    shards: u32,
    output: &'a Path,
    folder: PathBuf,
    /// `None` for a search that cannot be set up here, since it needs a GPU.
    header: Option<&'a Header>,
}

impl<'a> Submission<'a> {
    /// The submission that `options` ask for, if any.
    pub fn of(options: &'a SearchOptions, header: Option<&'a Header>) -> Option<Self> {
        let (shards, output) = options.slurm.slurm.zip(options.output.as_deref())?;
        let mut folder = output.as_os_str().to_owned();
        folder.push(".shards");
        Some(Self { options, shards, output, folder: folder.into(), header })
    }

    /// Submits the shards that have not finished, and the merge.
    pub fn submit(&self) -> Result {
        if self.options.slurm.sbatch.iter().any(|option| option.contains('\n')) {
            return Err(Error::new("--sbatch has a line break in it", "give it once for each line"));
        }
        tool("sbatch", &["--version"])?;
        self.prepare_folder()?;
        let tasks = self.unfinished_tasks()?;
        let (search, merge) = (
            self.write("search.sh", &self.search_script()?)?,
            self.write("merge.sh", &self.merge_script()?)?,
        );
        let array = (!tasks.is_empty())
            .then(|| sbatch(&[&format!("--array={}", spans(&tasks)), &search]))
            .transpose()?;
        // After any outcome, not only success: a merge that names what is missing beats one that never runs.
        let dependency = array.as_ref().map(|array| format!("--dependency=afterany:{array}"));
        let merger = sbatch(&dependency.iter().chain([&merge]).map(String::as_str).collect::<Vec<_>>());
        let merger =
            merger.inspect_err(|_| array.iter().for_each(|array| drop(tool("scancel", &[array]))))?;
        self.write("jobs", &array.iter().chain([&merger]).cloned().collect::<Vec<_>>().join(","))?;

        let mut report = Report::default();
        report
            .set("array_job", &array)
            .set("merge_job", &merger)
            .set("shards", self.shards)
            .set("tasks", &tasks);
        report.set("folder", self.folder.display().to_string()).set("complete", false);
        report.set("evidence", self.header.map(|header| &header.evidence));
        report.set("assumptions", self.header.map_or(&[][..], |header| &header.assumptions));
        match &array {
            Some(array) => report.row(
                "submitted",
                format_args!("job array {array}: {}", counted(tasks.len() as u128, "shard")),
            ),
            None => report.row("submitted", "no shard, since all have finished"),
        };
        report.row("", format_args!("job {merger}, which merges the shards into {}", self.output.display()));
        report.row("shards, logs", self.folder.display());
        report.row(
            "the result",
            format_args!("halfway corpus info {}", shell_word(&self.output.to_string_lossy())),
        );
        report.print(self.options.json)?;
        Ok(Status::Finished)
    }

    fn prepare_folder(&self) -> Result<()> {
        let jobs = fs::read_to_string(self.folder.join("jobs")).unwrap_or_default();
        let is_job_list = !jobs.is_empty() && jobs.chars().all(|c| c.is_ascii_digit() || c == ',');
        // Slurm forgets jobs that have ended, and then calls their numbers an error.
        if is_job_list
            && tool("squeue", &["--me", "--noheader", "--jobs", &jobs]).is_ok_and(|queue| !queue.is_empty())
        {
            let cause = format!("the jobs that write {} are still in the queue", self.output.display());
            return Err(Error::new(
                cause,
                format_args!("wait for them, or run `scancel {}`", jobs.replace(',', " ")),
            ));
        }
        let existing = [self.output, &self.folder].into_iter().find(|path| path.exists());
        if let Some(path) = existing.filter(|_| !self.options.force && !self.options.resume) {
            return Err(halfway_corpus::Error::Exists { path: path.to_owned() }.into());
        }
        if self.options.resume && self.output.exists() {
            self.check_search(&Reader::open(self.output)?, Vec::new())?;
            if !self.folder.exists() {
                let cause = format!("{} has no shards in {}", self.output.display(), self.folder.display());
                return Err(Error::new(cause, "resume it without --slurm, or start afresh with --force"));
            }
        }
        if self.options.force {
            let own = (0..self.shards)
                .flat_map(|task| [self.shard_path(task), self.folder.join(format!("{task}.log"))]);
            for path in own.chain([self.output.to_owned()]).filter(|path| path.is_file()) {
                fs::remove_file(&path).map_err(|error| Error::file("remove", &path, &error))?;
            }
        }
        fs::create_dir_all(&self.folder).map_err(|error| Error::file("create", &self.folder, &error))
    }

    fn shard_path(&self, task: u32) -> PathBuf {
        self.folder.join(format!("{task}.hwc"))
    }

    fn check_search(&self, corpus: &Reader, mut differences: Vec<Difference>) -> Result<()> {
        differences.extend(self.header.iter().flat_map(|header| corpus.header().differences(header)));
        if differences.is_empty() {
            return Ok(());
        }
        Err(halfway_corpus::Error::OtherSearch { path: corpus.path().to_owned(), differences }.into())
    }

    fn unfinished_tasks(&self) -> Result<Vec<u32>> {
        let mut tasks = Vec::new();
        for task in 0..self.shards {
            // A shard that is absent or damaged is run again, from whatever is good in it.
            let corpus = Reader::open(self.shard_path(task)).ok();
            let part = corpus.as_ref().and_then(|corpus| corpus.coverage().parts().first());
            if let Some((corpus, part)) = corpus.as_ref().zip(part) {
                let count =
                    Difference::between("the number of shards (--slurm)", part.shard.count(), self.shards);
                self.check_search(corpus, Vec::from_iter(count))?;
            }
            // Without a header to compare, a finished shard is left to its task, which checks it and ends.
            let is_intact = || {
                halfway_corpus::Inspection::of(self.shard_path(task)).is_ok_and(|it| it.damage().is_empty())
            };
            if !(self.header.is_some() && part.is_some_and(|part| part.finished) && is_intact()) {
                tasks.push(task);
            }
        }
        Ok(tasks)
    }

    /// The start of a job script: our directives, then the user's, which override them.
    fn preamble(&self, log: &str, directives: &[String]) -> Result<String> {
        let here = std::env::current_dir()?;
        // Slurm reads `%` in a file name as a pattern, and quotes as a shell does.
        let log = format!("{}/{log}", text(&here.join(&self.folder))?.replace('%', "%%"));
        let own = [
            format!("--output=\"{}\"", log.replace('"', "\"'\"'\"")),
            "--open-mode=append --requeue --nodes=1".to_owned(),
        ];
        let all = own.iter().chain(directives).chain(&self.options.slurm.sbatch);
        let lines: String = all.map(|directive| format!("#SBATCH {directive}\n")).collect();
        Ok(format!("#!/bin/sh\n{lines}cd {} || exit 2\n", shell_word(text(&here)?)))
    }

    fn search_script(&self) -> Result<String> {
        let (command, inherited) = inherited_words()?;
        let mut directives = vec![format!("--job-name=halfway-{command} --signal=B:USR1@20")];
        directives.extend(self.options.threads.map(|threads| format!("--cpus-per-task={threads}")));
        let threads =
            if self.options.threads.is_some() { "" } else { " --threads \"${SLURM_CPUS_ON_NODE:-1}\"" };
        let (folder, shards) = (shell_word(text(&self.folder)?), self.shards);
        let own = format!("--shard \"$task/{shards}\" --output={folder}/\"$task.hwc\" --resume{threads}");
        let search = format!("exec {} {command} {own} \\\n        {inherited}", program()?);
        let preamble = self.preamble("%a.log", &directives)?;
        Ok(format!("{preamble}task=$SLURM_ARRAY_TASK_ID\nsearch() {{\n    {search}\n}}\n{TASK}"))
    }

    fn merge_script(&self) -> Result<String> {
        let (folder, output) = (shell_word(text(&self.folder)?), shell_word(text(self.output)?));
        let last = self.shards - 1;
        let gather = format!(
            "for task in $(seq 0 {last}); do\n    [ -s {folder}/$task.hwc ] && set -- \"$@\" {folder}/$task.hwc\ndone"
        );
        let merge =
            format!("exec {} corpus merge --require-all --force --output={output} -- \"$@\"", program()?);
        Ok(format!(
            "{}{gather}\n{merge}\n",
            self.preamble("merge.log", &["--job-name=halfway-merge".to_owned()])?
        ))
    }

    /// Writes a file in the folder, and gives a path to it that no option looks like.
    fn write(&self, name: &str, contents: &str) -> Result<String> {
        let path = Path::new(".").join(&self.folder).join(name);
        fs::write(&path, contents).map_err(|error| Error::file("write", &path, &error))?;
        Ok(text(&path)?.to_owned())
    }
}

fn text(path: &Path) -> Result<&str> {
    let text = path.to_str().filter(|text| !text.contains(['\n', '\\']));
    text.ok_or_else(|| Error::new(format_args!("a job script cannot name {path:?}"), "use a plainer name"))
}

fn program() -> Result<String> {
    Ok(shell_word(text(&std::env::current_exe()?)?))
}

/// The name of the running command, and the rest of its line, for a shell, without [`OWN_OPTIONS`].
fn inherited_words() -> Result<(String, String)> {
    let words: std::result::Result<Vec<_>, _> =
        std::env::args_os().skip(1).map(|word| word.into_string()).collect();
    let words =
        words.map_err(|word| Error::new(format_args!("a job script cannot hold {word:?}"), "use UTF-8"))?;
    let kept: Vec<_> = without_own_options(&words).iter().map(|word| shell_word(word)).collect();
    Ok((kept[0].clone(), kept[1..].join(" ")))
}

/// `words` start with the name of a command, and clap has accepted them.
fn without_own_options(words: &[String]) -> Vec<&str> {
    let mut cli = crate::Cli::command();
    cli.build();
    let options: Vec<_> =
        cli.find_subcommand(&words[0]).iter().flat_map(|command| command.get_arguments()).collect();
    let (mut kept, mut rest) = (Vec::new(), words);
    while let Some(word) = rest.first().filter(|word| *word != "--") {
        // An option, and whether its value is in the same word.
        let named = options.iter().find_map(|option| {
            let long = option.get_long().and_then(|name| word.strip_prefix("--")?.strip_prefix(name));
            let short = option.get_short().and_then(|letter| word.strip_prefix('-')?.strip_prefix(letter));
            let tail = long.filter(|tail| tail.is_empty() || tail.starts_with('=')).or(short)?;
            Some((option, !tail.is_empty()))
        });
        let has_next =
            named.is_some_and(|(option, is_joined)| option.get_action().takes_values() && !is_joined);
        let (these, later) = rest.split_at(rest.len().min(1 + usize::from(has_next)));
        if !named.is_some_and(|(option, _)| OWN_OPTIONS.contains(&option.get_id().as_str())) {
            kept.extend(these);
        }
        rest = later;
    }
    kept.into_iter().chain(rest).map(String::as_str).collect()
}

/// Ascending numbers as `--array` takes them: `0-3,7`.
fn spans(tasks: &[u32]) -> String {
    let span = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        one => one[0].to_string(),
    };
    tasks.chunk_by(|a, b| a + 1 == *b).map(span).collect::<Vec<_>>().join(",")
}

/// Submits a job, and gives its number.
fn sbatch(arguments: &[&str]) -> Result<String> {
    let printed = tool("sbatch", &[&["--parsable"], arguments].concat())?;
    // The last line is the number, and after a `;` the cluster if there are several.
    let number = printed.lines().last().and_then(|line| line.split(';').next()?.trim().parse::<u64>().ok());
    let cause = || format!("sbatch printed `{printed}`, not the number of a job");
    number.map(|number| number.to_string()).ok_or_else(|| Error::new(cause(), "check --sbatch"))
}

/// Runs one of Slurm's commands, and gives what it printed.
fn tool(name: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(name).args(arguments).stdin(Stdio::null()).output().map_err(|error| {
        let remedy = "use --slurm on a cluster's login node, or run the shards yourself with --shard I/N";
        Error::new(format_args!("cannot run {name}: {error}"), remedy)
    })?;
    if !output.status.success() {
        let cause = format!("{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        return Err(Error::new(cause, "check --sbatch and the cluster, and submit again with --resume"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_inherit_all_but_the_options_for_submitting() {
        let line =
            "hunt -oa.hwc k.c --cflags -o --slurm=4 --sbatch --force --resume --keep 9 --output b -- --slurm";
        let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
        assert_eq!(without_own_options(&words).join(" "), "hunt k.c --cflags -o --keep 9 -- --slurm");
    }

    #[test]
    fn neighbouring_tasks_become_spans() {
        assert_eq!(spans(&[0, 1, 2, 3, 7, 9, 10]), "0-3,7,9-10");
    }
}
