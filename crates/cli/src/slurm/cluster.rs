//! Slurm's own commands.

use std::process::{Command, Stdio};

use crate::error::{Error, Result};

/// Slurm's default `MaxArraySize`, for a cluster that does not tell its own.
const DEFAULT_ARRAY_SIZE: u32 = 1001;

/// The jobs of one submission. A job's number means something only on its own cluster.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Jobs {
    pub numbers: Vec<u64>,
    /// The cluster that took them, if `--clusters` chose one.
    pub cluster: Option<String>,
}

impl Jobs {
    /// Reads `7,8` or `7,8;cluster`. For one job, that is how `sbatch --parsable` prints it.
    pub fn parse(text: &str) -> Option<Self> {
        let (numbers, cluster) = text.split_once(';').map_or((text, None), |(jobs, name)| (jobs, Some(name)));
        let numbers = numbers.split(',').map(|number| number.trim().parse().ok()).collect::<Option<_>>()?;
        Some(Self { numbers, cluster: cluster.map(|name| name.trim().to_owned()) })
    }

    /// What [`Jobs::parse`] reads.
    pub fn record(&self) -> String {
        let cluster = self.cluster.as_ref().map(|name| format!(";{name}"));
        self.joined(",") + &cluster.unwrap_or_default()
    }

    pub fn joined(&self, separator: &str) -> String {
        self.numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(separator)
    }

    fn on_cluster(&self) -> impl Iterator<Item = String> {
        self.cluster.iter().map(|name| format!("--clusters={name}"))
    }

    /// Submits one more job, to the cluster of the others, since it may depend on them.
    pub fn submit(&mut self, arguments: impl IntoIterator<Item = String>) -> Result<u64> {
        let printed =
            tool("sbatch", ["--parsable".to_owned()].into_iter().chain(self.on_cluster()).chain(arguments))?;
        let cause = || format!("sbatch printed `{printed}`, not the number of a job");
        let job = printed
            .lines()
            .last()
            .and_then(Self::parse)
            .ok_or_else(|| Error::new(cause(), "check --sbatch"))?;
        self.cluster = job.cluster.or(self.cluster.take());
        self.numbers.push(job.numbers[0]);
        Ok(job.numbers[0])
    }

    /// Whether any of them has not ended.
    pub fn are_queued(&self) -> bool {
        let arguments = ["--me".to_owned(), "--noheader".to_owned(), format!("--jobs={}", self.joined(","))];
        // Slurm forgets jobs that have ended, and then calls their numbers an error. With a cluster, it
        // prints that one's name even above an empty queue.
        tool("squeue", self.on_cluster().chain(arguments))
            .is_ok_and(|queue| queue.lines().any(|line| !line.starts_with("CLUSTER:")))
    }

    /// The arguments with which `scancel` cancels them.
    pub fn cancelling(&self) -> Vec<String> {
        self.on_cluster().chain(self.numbers.iter().map(u64::to_string)).collect()
    }
}

/// The number of tasks that an array may span on each of `clusters`, or on the local one if there are none.
pub fn array_size(clusters: &[String]) -> u32 {
    let ask = |cluster: Option<&String>| {
        let arguments = cluster.map(|name| format!("--clusters={name}")).into_iter();
        let configuration = tool("scontrol", arguments.chain(["show".into(), "config".into()])).ok();
        configuration.and_then(|text| array_limit(&text)).unwrap_or(DEFAULT_ARRAY_SIZE)
    };
    clusters.iter().map(|name| ask(Some(name))).min().unwrap_or_else(|| ask(None))
}

/// `MaxArraySize` bounds a task's index, and the scheduler's `max_array_tasks` the number of tasks.
fn array_limit(configuration: &str) -> Option<u32> {
    let settings = configuration.split(['\n', ',']).filter_map(|setting| setting.rsplit_once('='));
    let limits =
        settings.filter(|(name, _)| name.trim() == "MaxArraySize" || name.ends_with("max_array_tasks"));
    limits.filter_map(|(_, value)| value.trim().parse().ok()).min()
}

/// Runs one of Slurm's commands, and gives what it printed.
pub fn tool(name: &str, arguments: impl IntoIterator<Item = String>) -> Result<String> {
    let mut command = Command::new(name);
    // That variable is `--array`, which would make an array of the merge too.
    command.args(arguments).env_remove("SBATCH_ARRAY_INX").stdin(Stdio::null());
    let output = command.output().map_err(|error| {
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
    fn the_lesser_limit_on_an_array_holds() {
        assert_eq!(array_limit("MaxArraySize            = 5001\nMaxJobCount = 10\n"), Some(5001));
        assert_eq!(
            array_limit("MaxArraySize = 5001\nSchedulerParameters = max_array_tasks=200,defer\n"),
            Some(200)
        );
        assert_eq!(array_limit("SchedulerParameters = (null)\n"), None);
    }
}
