//! The binary's observer: notices and progress on standard error, and the stop flag that signals set.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use halfway_commands::{Observer, Progress};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::bar::Bar;
use crate::error::Status;
use crate::output;

/// How long code under test that hangs may delay an interruption. Sound work stops within a second.
const PATIENCE: Duration = Duration::from_millis(1700);

#[derive(Default)]
pub struct Terminal {
    stop: Arc<AtomicBool>,
    work: Mutex<Option<Work>>,
}

/// Long work that is under way.
struct Work {
    bar: Bar,
    /// Dropping it calls the watchdog off.
    _watchdog: Option<Sender<()>>,
}

impl Terminal {
    fn work(&self) -> MutexGuard<'_, Option<Work>> {
        self.work.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on Ctrl-C and SIGTERM set the stop flag, in place of ending the process. The process still
    /// ends if the work goes on long after that, unless the sender has been dropped.
    fn catch_signals(&self) -> Sender<()> {
        for signal in [SIGINT, SIGTERM] {
            // If this fails, the signal ends the process, and the last checkpoint stands.
            let _ = signal_hook::flag::register(signal, Arc::clone(&self.stop));
        }
        let (working, ended) = mpsc::channel();
        let stop = Arc::clone(&self.stop);
        thread::spawn(move || {
            let mut unstopped = Instant::now();
            while ended.recv_timeout(PATIENCE / 20) == Err(RecvTimeoutError::Timeout) {
                if !stop.load(Ordering::Relaxed) {
                    unstopped = Instant::now();
                } else if unstopped.elapsed() > PATIENCE {
                    output::diagnostic(
                        "interrupted: the search does not stop, so it ends at its last checkpoint",
                    );
                    std::process::exit(Status::Undecided as i32);
                }
            }
        });
        working
    }
}

impl Observer for Terminal {
    fn notice(&self, text: &str) {
        output::notice(text);
    }

    fn warning(&self, text: &str) {
        output::warning(text);
    }

    fn progress(&self, progress: Progress) {
        let mut work = self.work();
        match progress {
            Progress::Started { budget, .. } => {
                *work = Some(Work { bar: Bar::new(budget), _watchdog: Some(self.catch_signals()) });
            }
            Progress::Ended => *work = None,
            now => work.get_or_insert_with(|| Work { bar: Bar::new(None), _watchdog: None }).bar.update(now),
        }
    }

    fn stop_flag(&self) -> Option<Arc<AtomicBool>> {
        Some(Arc::clone(&self.stop))
    }
}
