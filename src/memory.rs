//! Keeps the process's memory near what it really uses.

/// Left alone, glibc keeps freed pages and Parquet buffers in a heap for each thread, which doubles the peak.
#[allow(unsafe_code)]
pub fn tune_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (parameter, value) in
        [(libc::M_ARENA_MAX, 1), (libc::M_MMAP_THRESHOLD, 4 << 20), (libc::M_TRIM_THRESHOLD, 16 << 20)]
    {
        // SAFETY: it takes plain numbers, and no other thread has started.
        unsafe { libc::mallopt(parameter, value) };
    }
}

/// Returns the heap's free pages to the system every second. In a long run, the little that is kept of each row cuts
/// the free memory into gaps too small for a page's HTML, and glibc by itself returns only the end of the heap.
#[allow(unsafe_code)]
pub fn trim_periodically() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    tokio::spawn(async {
        loop {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            // SAFETY: it takes a plain number, and locks the heap as any allocation does.
            unsafe { libc::malloc_trim(0) };
        }
    });
}
