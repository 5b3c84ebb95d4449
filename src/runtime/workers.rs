//! A pool of threads that survives `fork`.

use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The calling thread and `threads - 1` helpers, which start when first needed.
pub struct Workers {
    threads: usize,
    /// The pool, and the id of the process that started it. A forked child inherits none of its
    /// threads.
    pool: Option<(u32, ThreadPool)>,
}

impl Workers {
    /// `None` means one thread for each core that this process may use.
    pub fn new(threads: Option<usize>) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Self { threads: threads.unwrap_or_else(cores).max(1), pool: None }
    }

    /// For one call on so many items, of which it takes `per_thread` to repay starting a thread.
    pub fn for_job(threads: Option<usize>, items: usize, per_thread: usize) -> Self {
        match items / per_thread {
            0 | 1 => Self::new(Some(1)),
            useful => Self::new(Some(Self::new(threads).threads.min(useful))),
        }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    fn leak_inherited_pool(&mut self) {
        // Dropping a parent's pool would signal threads that do not exist, through locks that they
        // may have held at the fork.
        std::mem::forget(self.pool.take_if(|(owner, _)| *owner != std::process::id()));
    }

    /// Runs `work` on every item. The caller takes them from the front and the helpers from the
    /// back, so from one call to the next most items stay in the same core's cache.
    pub fn for_each<I>(&mut self, items: I, work: impl Fn(I::Item) + Sync)
    where
        I: DoubleEndedIterator + ExactSizeIterator + Send,
    {
        let helpers = self.threads.min(items.len()).saturating_sub(1);
        if helpers > 0 {
            self.leak_inherited_pool();
            if self.pool.is_none() {
                let builder = ThreadPoolBuilder::new().thread_name(|i| format!("arimaa-{i}"));
                let built = builder.num_threads(self.threads - 1).build();
                self.pool = built.ok().map(|pool| (std::process::id(), pool));
            }
        }
        // If the system grants no threads, the calling thread does all the work.
        let Some((_, pool)) = self.pool.as_ref().filter(|_| helpers > 0) else {
            return items.for_each(work);
        };
        let items = Mutex::new(items);
        let drain = |take: fn(&mut I) -> Option<I::Item>| {
            let next = || take(&mut items.lock().unwrap_or_else(PoisonError::into_inner));
            std::iter::from_fn(next).for_each(&work);
        };
        pool.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| drain(I::next_back)));
            drain(I::next);
        });
    }
}

impl Clone for Workers {
    fn clone(&self) -> Self {
        Self::new(Some(self.threads))
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.leak_inherited_pool();
    }
}
