//! Catches a panic without printing its message.

use std::cell::Cell;
use std::panic::{self, UnwindSafe};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The number of running calls of [`catch_unwind_silently`], on all threads.
static CALL_COUNT: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Whether this thread is in a call of [`catch_unwind_silently`].
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Returns whether a panic on this thread may reach [`catch_unwind_silently`]. Rayon propagates the
/// panics of its workers to the caller.
fn may_be_caught() -> bool {
    IS_CATCHING.get()
        || (CALL_COUNT.load(Ordering::Relaxed) > 0 && rayon::current_thread_index().is_some())
}

/// Like [`panic::catch_unwind`], but skips the panic hook unless `RUST_BACKTRACE` is `full`.
pub(crate) fn catch_unwind_silently<T>(
    function: impl FnOnce() -> T + UnwindSafe,
) -> std::thread::Result<T> {
    static INSTALL_HOOK: Once = Once::new();
    INSTALL_HOOK.call_once(|| {
        let previous_hook = panic::take_hook();
        let is_verbose = std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value == "full");
        panic::set_hook(Box::new(move |info| {
            if is_verbose || !may_be_caught() {
                previous_hook(info);
            }
        }));
    });
    let was_catching = IS_CATCHING.replace(true);
    CALL_COUNT.fetch_add(1, Ordering::Relaxed);
    let result = panic::catch_unwind(function);
    CALL_COUNT.fetch_sub(1, Ordering::Relaxed);
    IS_CATCHING.set(was_catching);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silences_only_panics_inside_the_call() {
        let check_threads = || (may_be_caught(), rayon::join(may_be_caught, may_be_caught));
        assert_eq!(catch_unwind_silently(check_threads).unwrap(), (true, (true, true)));
        let check_other_thread = || std::thread::spawn(may_be_caught).join().unwrap();
        assert!(!catch_unwind_silently(check_other_thread).unwrap());
        assert!(catch_unwind_silently(|| panic!("corrupt page")).is_err());
        assert!(!may_be_caught());
    }
}
