//! The only user of rayon.
//!
//! A forked child inherits a pool but none of its threads, and would wait for them for ever. So
//! each pool carries the id of the process that built it, and a child builds its own.

use std::{
    num::NonZero,
    process,
    sync::{Mutex, PoisonError},
    thread,
};

use once_cell::race::OnceBox;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

/// The threads that work beside the caller's, one for each further core.
struct Pool {
    process: u32,
    workers: Option<ThreadPool>,
    /// The pool of a forked child. Unlike a lock, this cannot be inherited in a held state.
    successor: OnceBox<Pool>,
}

impl Pool {
    fn build() -> Box<Self> {
        let further_cores = thread::available_parallelism().map_or(1, NonZero::get) - 1;
        let builder = ThreadPoolBuilder::new().num_threads(further_cores);
        Box::new(Self {
            process: process::id(),
            // If the system refuses threads, the caller does all of the work.
            workers: (further_cores > 0).then(|| builder.build().ok()).flatten(),
            successor: OnceBox::new(),
        })
    }

    fn of_this_process() -> Option<&'static ThreadPool> {
        static FIRST: OnceBox<Pool> = OnceBox::new();
        let mut pool = FIRST.get_or_init(Self::build);
        while pool.successor.get().is_some() || pool.process != process::id() {
            pool = pool.successor.get_or_init(Self::build);
        }
        pool.workers.as_ref()
    }
}

/// The most threads that a call may use, the caller's included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Threads(usize);

impl Threads {
    /// Only the calling thread: no pool is started.
    pub const ONE: Self = Self(1);
    /// One thread a core.
    pub const ALL: Self = Self(usize::MAX);

    pub fn new(count: Option<usize>) -> Result<Self> {
        match count {
            Some(0) => Err(Error::value("threads", "at least 1", 0)),
            _ => Ok(count.map_or(Self::ALL, Self)),
        }
    }

    /// The result of each task, in order. A thread takes the next task whenever it is free.
    pub fn map<T, R: Send>(
        self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let wanted = self.0.min(tasks.len());
        let Some(pool) = (wanted > 1).then(Pool::of_this_process).flatten() else {
            return tasks.map(work).collect();
        };
        let mut results: Vec<Option<R>> = (0..tasks.len()).map(|_| None).collect();
        let queue = Mutex::new(tasks.zip(&mut results));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain = || {
            while let Some((task, result)) = next() {
                *result = Some(work(task));
            }
        };
        pool.in_place_scope(|scope| {
            for _ in 0..pool.current_num_threads().min(wanted - 1) {
                scope.spawn(|_| drain());
            }
            drain();
        });
        results.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_the_tasks() {
        let squares: Vec<usize> = (0..1000).map(|n| n * n).collect();
        assert_eq!(Threads::ALL.map(0..1000_usize, |n| n * n), squares);
    }

    #[test]
    fn one_thread_is_the_callers() {
        let used = Threads::ONE.map(0..100, |_| thread::current().id());
        assert!(used.iter().all(|&id| id == thread::current().id()));
    }
}
