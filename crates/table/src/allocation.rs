//! Memory checks, so that input that does not fit in memory is an error instead of an abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::io::Write;

use crate::error::ErrorKind;

/// Added to every request, for the buffers of the readers and the stacks of their threads.
const SLACK_BYTES: usize = 64 << 20;
const HUGE_PAGE_BYTES: usize = 2 << 20;

thread_local! {
    /// Whether the allocation in progress on this thread handles its own failure.
    static IS_FALLIBLE: Cell<bool> = const { Cell::new(false) };
}

/// Reserves room for `additional` more elements in `values`.
pub(crate) fn try_reserve<T>(values: &mut Vec<T>, additional: usize) -> Result<(), ErrorKind> {
    IS_FALLIBLE.set(true);
    let result = values.try_reserve_exact(additional);
    IS_FALLIBLE.set(false);
    result.map_err(|_| ErrorKind::OutOfMemory)
}

/// Checks that `byte_count` more bytes can be allocated now. No page is touched.
///
/// # Errors
/// Fails if the allocation would exceed the address-space limit or the machine's memory.
pub fn require_memory(byte_count: usize) -> Result<(), ErrorKind> {
    let mut probe = Vec::<u8>::new();
    try_reserve(&mut probe, byte_count.saturating_add(SLACK_BYTES))?;
    black_box(&probe);
    Ok(())
}

/// Reserves room for `count` elements in the empty `values`, which are about to be written, so that
/// writing them takes few page faults. The capacity may exceed `count` by up to one huge page.
///
/// A failure is ignored, since the next memory check reports it.
pub(crate) fn reserve_huge_pages<T>(values: &mut Vec<T>, count: usize) {
    let page_length = HUGE_PAGE_BYTES / size_of::<T>();
    let is_large = cfg!(target_os = "linux") && count >= 2 * page_length;
    if !is_large || try_reserve(values, count.saturating_add(page_length)).is_err() {
        _ = try_reserve(values, count);
        return;
    }
    // A last huge page that is mostly unused costs more than the small pages that it replaces.
    let excess = values.as_ptr().wrapping_add(count).align_offset(HUGE_PAGE_BYTES);
    values.shrink_to(if excess < page_length * 3 / 4 { count + excess } else { count });
    #[cfg(target_os = "linux")]
    advise_huge_pages(values.spare_capacity_mut());
}

/// Asks the kernel to back the aligned part of `memory` with huge pages, and to map the small pages
/// before it in one call. Writing 192 MB to 4 KiB pages takes four times as much CPU time.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library has no `madvise`")]
fn advise_huge_pages<T>(memory: &mut [std::mem::MaybeUninit<T>]) {
    /// A multiple of the base page size on every architecture.
    const PAGE_ALIGNMENT: usize = 64 << 10;
    let (byte_count, base) = (size_of_val(memory), memory.as_mut_ptr().cast::<u8>());
    let [small_start, huge_start] =
        [PAGE_ALIGNMENT, HUGE_PAGE_BYTES].map(|alignment| base.align_offset(alignment));
    let Some(remainder) = byte_count.checked_sub(huge_start) else { return };
    for (start, length, advice) in [
        (huge_start, remainder / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, libc::MADV_HUGEPAGE),
        (small_start, huge_start - small_start, libc::MADV_POPULATE_WRITE),
    ] {
        // SAFETY: the range lies inside `memory`, and neither advice changes its contents or its
        // protection. After a failure, each small page is mapped when it is first written.
        unsafe { libc::madvise(base.wrapping_add(start).cast(), length, advice) };
    }
}

/// The system allocator, except that a failed allocation prints an error and exits with status 2
/// instead of aborting. A program installs it with `#[global_allocator]`, to cover the allocations
/// that no reader can predict.
#[derive(Debug)]
pub struct ExitOnFailure;

impl ExitOnFailure {
    #[inline]
    fn check_pointer(pointer: *mut u8) -> *mut u8 {
        if pointer.is_null() && !IS_FALLIBLE.get() {
            Self::exit_process();
        }
        pointer
    }

    #[cold]
    fn exit_process() -> ! {
        // Standard error is unbuffered, so this does not allocate. Holding its lock until the exit
        // blocks other threads that fail.
        let mut stderr = std::io::stderr().lock();
        _ = writeln!(stderr, "error: {}", ErrorKind::OutOfMemory);
        std::process::exit(2)
    }
}

// SAFETY: every method forwards its arguments to `System` and returns its result, and none unwinds.
#[expect(unsafe_code, reason = "`set_alloc_error_hook` is unstable")]
unsafe impl GlobalAlloc for ExitOnFailure {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        Self::check_pointer(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        Self::check_pointer(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        Self::check_pointer(unsafe { System.realloc(pointer, layout, new_size) })
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[global_allocator]
    static ALLOCATOR: ExitOnFailure = ExitOnFailure;

    #[test]
    fn failed_probe_is_an_error_not_an_exit() {
        assert!(require_memory(1 << 20).is_ok());
        assert!(matches!(require_memory(1 << 60), Err(ErrorKind::OutOfMemory)));
    }

    #[test]
    fn huge_page_reservation_exceeds_count_by_less_than_one_page() {
        let page_length = HUGE_PAGE_BYTES / size_of::<f64>();
        for count in [0, 1000, 2 * page_length, 1_000_000, 1_100_000] {
            let mut values = Vec::<f64>::new();
            reserve_huge_pages(&mut values, count);
            assert!((count..count + page_length).contains(&values.capacity()), "{count}");
        }
        let mut values = Vec::<f64>::new();
        reserve_huge_pages(&mut values, 1 << 57);
        assert_eq!(values.capacity(), 0);
    }

    /// Runs again in a child process, in which an infallible allocation fails.
    #[test]
    fn failed_allocation_exits_with_status_2() {
        const CHILD_VARIABLE: &str = "RUNGS_TEST_FAILED_ALLOCATION";
        if let Ok(method) = std::env::var(CHILD_VARIABLE) {
            match method.as_str() {
                "alloc" => drop(black_box(Vec::<u8>::with_capacity(1 << 60))),
                "alloc_zeroed" => drop(black_box(vec![0u8; 1 << 60])),
                _ => black_box(&mut vec![1u8]).reserve(1 << 60),
            }
            return;
        }
        for method in ["alloc", "alloc_zeroed", "realloc"] {
            let output = std::process::Command::new(std::env::current_exe().unwrap())
                .arg("failed_allocation_exits")
                .env(CHILD_VARIABLE, method)
                .output()
                .unwrap();
            let message = format!("error: {}\n", ErrorKind::OutOfMemory);
            assert_eq!(
                (output.status.code(), output.stderr),
                (Some(2), message.into()),
                "{method}"
            );
        }
    }
}
