//! What `--sbatch` says. Most of it is only passed on, but the array and the cluster concern us too.

use super::scripts::directive_word;
use crate::error::{Error, Result};

/// The user's options for sbatch.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Directives {
    /// The lines for both job scripts. They do not name an array: ours is that of the shards, and the merge is none.
    pub lines: Vec<String>,
    /// The most tasks that may run at once: the N of `--array=%N`.
    pub throttle: Option<u32>,
    /// The clusters of `--clusters`, among which Slurm chooses.
    pub clusters: Vec<String>,
}

impl Directives {
    pub fn read(lines: &[String]) -> Result<Self> {
        let mut directives = Self::default();
        for line in lines {
            if line.contains('\n') {
                return Err(Error::new("--sbatch has a line break in it", "give it once for each line"));
            }
            let unclosed = || Error::new(format_args!("--sbatch {line} has an open quote"), "close it");
            let mut words = shlex::split(line).ok_or_else(unclosed)?;
            if let Some(clusters) = take(&mut words.clone(), "-M", "--clusters", "--cluster") {
                directives.clusters = clusters.split(',').map(str::to_owned).collect();
            }
            match take(&mut words, "-a", "--array", "--ar") {
                Some(array) => {
                    directives.throttle = Some(throttle(&array)?);
                    directives
                        .lines
                        .push(words.iter().map(|word| directive_word(word)).collect::<Vec<_>>().join(" "));
                }
                None => directives.lines.push(line.clone()),
            }
        }
        Ok(directives)
    }
}

/// Removes an option from `words`, and gives its last value. The long name may be cut down to `shortest`.
fn take(words: &mut Vec<String>, short: &str, long: &str, shortest: &str) -> Option<String> {
    let is_long = |name: &str| long.starts_with(name) && name.starts_with(shortest);
    let mut value = None;
    let mut rest = std::mem::take(words).into_iter();
    while let Some(word) = rest.next() {
        if word == short || is_long(&word) {
            value = rest.next();
        } else if let Some((_, joined)) = word.split_once('=').filter(|(name, _)| is_long(name)) {
            value = Some(joined.to_owned());
        } else if let Some(joined) = word.strip_prefix(short) {
            value = Some(joined.to_owned());
        } else {
            words.push(word);
        }
    }
    value
}

fn throttle(array: &str) -> Result<u32> {
    array.split_once('%').and_then(|(_, most)| most.parse().ok()).ok_or_else(|| {
        let cause = format!("--sbatch names the array {array}, but --slurm N decides the tasks");
        Error::new(cause, "to run at most 10 at once, write --array=%10")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(lines: &[&str]) -> Result<Directives> {
        Directives::read(&lines.iter().map(|&line| line.to_owned()).collect::<Vec<_>>())
    }

    #[test]
    fn a_throttle_is_taken_out_of_the_lines() {
        for array in ["--array=0-99%4", "--array %4", "-a%4", "-a 1-8%4", "--arr=%4"] {
            let found = read(&["--time=5", &format!("-p long {array} --comment='a --array=%9'")]).unwrap();
            assert_eq!(found.lines, ["--time=5", r#""-p" "long" "--comment=a --array=%9""#], "{array}");
            assert_eq!(found.throttle, Some(4));
        }
        assert!(read(&["--array=0-3"]).unwrap_err().to_string().contains("--array=%10"));
    }

    #[test]
    fn clusters_are_noted_and_passed_on() {
        for line in ["--clusters=one,two", "-M one,two", "-Mone,two --cluster-constraint=x"] {
            let found = read(&[line]).unwrap();
            assert_eq!(
                (found.clusters, found.lines),
                (vec!["one".into(), "two".into()], vec![line.to_owned()])
            );
        }
    }
}
