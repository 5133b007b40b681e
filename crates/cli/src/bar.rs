//! Progress on standard error: a bar on a terminal, and an occasional plain line elsewhere.

use std::io::{self, IsTerminal};
use std::time::Duration;

use halfway_commands::Progress;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output;
use crate::progress::{Meter, Reading};

/// Work that ends sooner than this shows nothing, not even on a terminal.
const FIRST_DRAWING: Duration = Duration::from_millis(300);
/// When the first plain line is due. The wait then doubles, up to [`LONGEST_SILENCE`].
const FIRST_LINE: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
/// The bar's resolution.
const STEPS: f64 = 1000.0;

/// The progress of one command. Dropping it clears the bar.
pub struct Bar {
    meter: Meter,
    drawn: Option<ProgressBar>,
    next_line: Duration,
}

impl Bar {
    /// Starts the clock, for work that ends after `budget` at the latest.
    pub fn new(budget: Option<Duration>) -> Self {
        let drawn = io::stderr().is_terminal().then(|| ProgressBar::new(STEPS as u64));
        // A dumb terminal hides the bar, and gets plain lines.
        let drawn = drawn.filter(|bar| !bar.is_hidden()).map(|bar| {
            let style = ProgressStyle::with_template("[{bar:20}] {wide_msg}").expect("a valid template");
            bar.with_style(style.progress_chars("=> "))
        });
        Self { meter: Meter::new(budget), drawn, next_line: FIRST_LINE }
    }

    /// Shows where the work stands.
    pub fn update(&mut self, now: Progress) {
        let Reading { progress, warning } = self.meter.update(now);
        if let Some(warning) = warning {
            let warn = || output::warning(&warning);
            self.drawn.as_ref().map_or_else(warn, |bar| bar.suspend(warn));
        }
        let Some((fraction, text)) = progress else { return };
        let elapsed = self.meter.elapsed();
        match &self.drawn {
            Some(bar) if elapsed >= FIRST_DRAWING => {
                bar.set_position((fraction * STEPS).round() as u64);
                bar.set_message(text);
            }
            None if elapsed >= self.next_line => {
                self.next_line = elapsed + elapsed.min(LONGEST_SILENCE);
                output::diagnostic(format_args!("progress: {text}"));
            }
            _ => {}
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if let Some(bar) = &self.drawn {
            bar.finish_and_clear();
        }
    }
}
