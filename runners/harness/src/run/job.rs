//! Job configuration and progress events.

use crate::{Error, RungSummary, Shard};

/// A progress event emitted by a job.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// Preparation of the rung with this id started.
    Preparing(&'a str),
    /// Execution started, with this many cases remaining.
    CasesStarted(u64),
    /// This many additional cases completed.
    CasesCompleted(u64),
    /// A probable mistake in the input that does not stop the job. It is not saved in the run.
    Warning(&'a str),
    /// The rung's summary was computed. Never emitted for a shard.
    Scored(&'a RungSummary),
}

/// Execution options. Only `keep` and `shard` affect the output.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The number of threads; 0 means one per core.
    pub threads: usize,
    /// The number of cases per split whose packets are kept. All cases are tallied.
    pub keep: u64,
    /// The shard to run, or `None` for the complete run.
    pub shard: Option<Shard>,
    /// Whether to resume an incomplete run with the same output directory, if one exists.
    pub resume: bool,
    /// The progress callback, which may be called from any thread.
    pub on_event: &'a (dyn Fn(Event) + Sync),
    /// Polled before each case; returning true stops the job in a resumable state.
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
}

impl Default for Job<'_> {
    fn default() -> Self {
        Self {
            threads: 0,
            keep: 50,
            shard: None,
            resume: false,
            on_event: &|_| {},
            should_stop: &|| false,
        }
    }
}

impl Job<'_> {
    /// The maximum value of `threads`.
    pub const MAX_THREADS: u16 = 1024;

    /// Returns [`Error::Interrupted`] if `should_stop` returns true.
    pub(super) fn check_interrupt(&self) -> Result<(), Error> {
        if (self.should_stop)() { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub(super) fn build_thread_pool(&self) -> Result<rayon::ThreadPool, Error> {
        if self.threads > usize::from(Self::MAX_THREADS) {
            return Err(Error::Input(format!("`threads` must be at most {}", Self::MAX_THREADS)));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).build();
        pool.map_err(|error| Error::Input(format!("cannot start threads: {error}")))
    }
}
