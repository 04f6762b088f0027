//! Progress reporting during a run.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rungs_api::harness::Event;
use rungs_report::runs::describe_rung;

use crate::console::Console;

/// Draws a progress bar on stderr if it is a terminal, and prints each finished rung's results.
pub(crate) struct ProgressReporter<'a> {
    console: &'a Console,
    bar: ProgressBar,
    printed_count: AtomicUsize,
}

impl<'a> ProgressReporter<'a> {
    pub(crate) fn new(console: &'a Console) -> Self {
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
        bar.enable_steady_tick(Duration::from_millis(200));
        Self { console, bar, printed_count: AtomicUsize::new(0) }
    }

    /// Clears the progress bar, and returns the number of rungs printed.
    pub(crate) fn finish_progress(self) -> usize {
        self.bar.finish_and_clear();
        self.printed_count.into_inner()
    }

    fn set_template(&self, template: &str) {
        self.bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
    }

    pub(crate) fn handle_event(&self, event: Event) {
        match event {
            Event::Preparing(id) => {
                self.set_template("{msg} preparing {spinner}");
                self.bar.set_message(id.to_owned());
            }
            Event::CasesStarted(cases) => {
                self.bar.reset();
                self.bar.set_length(cases);
                self.set_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
            }
            Event::CasesCompleted(cases) => self.bar.inc(cases),
            Event::Warning(text) => {
                self.bar.suspend(|| self.console.print_diagnostic(format!("warning: {text}")));
            }
            Event::Scored(rung) if !self.console.json => {
                self.printed_count.fetch_add(1, Ordering::Relaxed);
                // A write error does not stop the run; printing the final line reports it.
                drop(self.bar.suspend(|| self.console.print_line(describe_rung(rung))));
            }
            Event::Scored(_) => {}
        }
    }
}
