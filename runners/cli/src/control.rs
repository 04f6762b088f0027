//! Controls for long-running jobs: the thread count and cancellation by signal.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rungs_api::harness::Job;
use signal_hook::consts::{SIGINT, SIGTERM};

/// The exit status of an interrupted job.
pub(crate) const EXIT_INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub(crate) struct ThreadArgs {
    /// The number of threads, which does not affect results [default: one per core]
    #[arg(long, value_name = "N",
          value_parser = clap::value_parser!(u16).range(1..=i64::from(Job::MAX_THREADS)))]
    threads: Option<u16>,
}

impl ThreadArgs {
    pub(crate) fn thread_count(&self) -> usize {
        self.threads.map_or(0, usize::from)
    }
}

/// Installs SIGINT and SIGTERM handlers, and returns a predicate that is true after the first
/// signal. A second signal terminates the process.
pub(crate) fn install_stop_handler() -> io::Result<impl Fn() -> bool + Send + Sync> {
    let stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        let status = EXIT_INTERRUPTED.into();
        signal_hook::flag::register_conditional_shutdown(signal, status, stopped.clone())?;
        signal_hook::flag::register(signal, stopped.clone())?;
    }
    Ok(move || stopped.load(Ordering::Relaxed))
}
