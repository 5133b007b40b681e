//! `--slurm N`: submits a search as a job array of N shards, and a job that merges them.
//!
//! Every task runs with `--resume`, so one that Slurm starts again goes on from its last checkpoint. The
//! shards, the logs and the two job scripts lie in a folder beside the corpus.

mod cluster;
mod directives;
mod scripts;

use std::fs;
use std::path::{Path, PathBuf};

use halfway_commands::words::{Text, counted, shell_word};
use halfway_commands::{Assumption, Basis, Evidence};
use halfway_corpus::{Difference, Header, Reader, Shard};
use serde::Serialize;

use self::cluster::{Jobs, tool};
use self::directives::Directives;
use crate::error::{Error, Result, Status};
use crate::options::SearchOptions;
use crate::output;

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

/// A search on its way to Slurm.
pub struct Submission<'a> {
    options: &'a SearchOptions,
    shards: u32,
    output: &'a Path,
    folder: PathBuf,
    /// `None` for a search that cannot be set up here, since it needs a GPU.
    header: Option<Header>,
}

/// What was submitted.
#[derive(Serialize)]
struct Submitted {
    /// The first of `array_jobs`.
    array_job: Option<String>,
    /// There are several if the cluster's arrays are too short for the shards.
    array_jobs: Vec<String>,
    merge_job: String,
    cluster: Option<String>,
    shards: u32,
    tasks: Vec<u32>,
    folder: String,
    complete: bool,
    evidence: Option<Evidence>,
    assumptions: Vec<Assumption>,
}

impl<'a> Submission<'a> {
    /// The submission that `options` ask for, if any.
    pub fn of(options: &'a SearchOptions) -> Option<Self> {
        let (shards, output) = options.slurm.slurm.zip(options.output.as_deref())?;
        let mut folder = output.as_os_str().to_owned();
        folder.push(".shards");
        Some(Self { options, shards, output, folder: folder.into(), header: None })
    }

    /// Submits the shards that have not finished, and the merge. `header` describes the search.
    pub fn submit(mut self, header: Option<Header>) -> Result {
        self.header = header;
        let directives = Directives::read(&self.options.slurm.sbatch)?;
        tool("sbatch", ["--version".to_owned()])?;
        self.prepare_folder()?;
        let tasks = self.unfinished_tasks()?;
        let mut jobs = Jobs::default();
        let queued = self.queue(&tasks, &directives, &mut jobs);
        if queued.is_err() && !jobs.numbers.is_empty() {
            // The error to report is the first.
            let _ = tool("scancel", jobs.cancelling());
        }
        queued?;
        self.write("jobs", &jobs.record())?;

        let mut array_jobs: Vec<_> = jobs.numbers.iter().map(u64::to_string).collect();
        let merge_job = array_jobs.pop().unwrap_or_default();
        let basis = self.header.as_ref().map(Basis::recorded);
        let submitted = Submitted {
            array_job: array_jobs.first().cloned(),
            array_jobs,
            merge_job,
            cluster: jobs.cluster,
            shards: self.shards,
            tasks,
            folder: self.folder.display().to_string(),
            complete: false,
            evidence: basis.as_ref().map(|basis| basis.evidence),
            assumptions: basis.map(|basis| basis.assumptions).unwrap_or_default(),
        };
        output::result(&submitted, self.options.json, |submitted| self.describe(submitted))?;
        Ok(Status::Finished)
    }

    /// Adds to `jobs` the arrays that run `tasks`, and then the merge.
    fn queue(&self, tasks: &[u32], directives: &Directives, jobs: &mut Jobs) -> Result<()> {
        let search = self.write("search.sh", &self.search_script(&directives.lines)?)?;
        let merge = self.write("merge.sh", &self.merge_script(&directives.lines)?)?;
        let size = cluster::array_size(&directives.clusters);
        if size == 0 {
            return Err(Error::new(
                "the cluster allows no job arrays",
                "run the shards yourself with --shard I/N",
            ));
        }
        // After any outcome, not only success: a merge that names what is missing beats one that never runs.
        let after = |jobs: &Jobs| {
            (!jobs.numbers.is_empty()).then(|| format!("--dependency=afterany:{}", jobs.joined(":")))
        };
        for group in tasks.chunk_by(|a, b| a / size == b / size) {
            let first = group[0] / size * size;
            let indices: Vec<_> = group.iter().map(|task| task - first).collect();
            let throttle = directives.throttle.map(|most| format!("%{most}"));
            let mut arguments = vec![format!("--array={}{}", spans(&indices), throttle.unwrap_or_default())];
            // A throttle holds for one array, so throttled arrays run one after another.
            arguments.extend(after(jobs).filter(|_| directives.throttle.is_some()));
            if first > 0 {
                arguments.push(self.log_option(&format!("{first}+%a.log"))?);
            }
            jobs.submit(arguments.into_iter().chain([search.clone(), first.to_string()]))?;
        }
        jobs.submit(after(jobs).into_iter().chain([merge])).map(drop)
    }

    fn describe(&self, submitted: &Submitted) -> Text {
        let mut text = Text::default();
        let shards = counted(submitted.tasks.len() as u128, "shard");
        match submitted.array_jobs.as_slice() {
            [] => text.row("submitted", "no shard, since all have finished"),
            [array] => text.row("submitted", format_args!("job array {array}: {shards}")),
            arrays => text.row("submitted", format_args!("job arrays {}: {shards}", arrays.join(", "))),
        };
        text.row(
            "",
            format_args!(
                "job {}, which merges the shards into {}",
                submitted.merge_job,
                self.output.display()
            ),
        );
        if let Some(cluster) = &submitted.cluster {
            text.row("cluster", cluster);
        }
        text.row("shards, logs", &submitted.folder);
        text.row(
            "the result",
            format_args!("halfway corpus info {}", shell_word(&self.output.to_string_lossy())),
        );
        text
    }

    fn prepare_folder(&self) -> Result<()> {
        let recorded = fs::read_to_string(self.folder.join("jobs")).unwrap_or_default();
        if let Some(jobs) = Jobs::parse(&recorded).filter(Jobs::are_queued) {
            let cause = format!("the jobs that write {} are still in the queue", self.output.display());
            let words: Vec<_> = jobs.cancelling().iter().map(|word| shell_word(word)).collect();
            return Err(Error::new(
                cause,
                format_args!("wait for them, or run `scancel {}`", words.join(" ")),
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
                fs::remove_file(&path).map_err(|error| file_error("remove", &path, &error))?;
            }
        }
        fs::create_dir_all(&self.folder).map_err(|error| file_error("create", &self.folder, &error))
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

    /// Writes a file in the folder, and gives a path to it that no option looks like.
    fn write(&self, name: &str, contents: &str) -> Result<String> {
        let path = Path::new(".").join(&self.folder).join(name);
        fs::write(&path, contents).map_err(|error| file_error("write", &path, &error))?;
        Ok(scripts::text(&path)?.to_owned())
    }
}

fn file_error(action: &str, path: &Path, error: &std::io::Error) -> Error {
    halfway_commands::Error::file(action, path, error).into()
}

/// Ascending numbers as `--array` takes them: `0-3,7`.
fn spans(tasks: &[u32]) -> String {
    let span = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        one => one[0].to_string(),
    };
    tasks.chunk_by(|a, b| a + 1 == *b).map(span).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_tasks_become_spans() {
        assert_eq!(spans(&[0, 1, 2, 3, 7, 9, 10]), "0-3,7,9-10");
    }
}
