//! Shares work among threads for as long as that is faster than doing it alone.
//!
//! How work is divided never depends on who does it, so neither does the result.

use std::time::Duration;

use rayon::prelude::*;

use crate::network::Graph;

/// How long one mode, threaded or not, is timed: several of the system's time slices.
const WINDOW: Duration = Duration::from_millis(20);
/// The most windows from one trial of the other mode to the next.
const LONGEST_WAIT: u32 = 64;

/// How many shards a batch is best cut into, given enough threads.
///
/// Each shard has a fixed serial cost, for handing it over and adding up its gradients. With `n`
/// shards a step takes `n * cost + work / n`, which is least at `n = sqrt(work / cost)`.
pub(super) fn useful_shards(graph: &Graph, batch: usize) -> usize {
    /// In multiplications of a forward pass.
    const HANDOVER: f64 = 25_000.0;
    /// Larger layers keep no gradient in a shard.
    const MOST_WEIGHTS: f64 = 32_768.0;
    let (mut work, mut cost) = (0.0, HANDOVER);
    for (layer, _) in graph.ops() {
        let weights: f64 = graph.matrices(layer).iter().map(|one| one.weights() as f64).sum();
        work += weights * graph.shapes()[layer + 1].positions() as f64 * batch as f64;
        cost += 3.0 * weights.min(MOST_WEIGHTS);
    }
    ((work / cost).sqrt() as usize).clamp(1, batch)
}

/// Chooses between one thread and all, from how long steps take.
pub(super) struct Scheduler {
    together: bool,
    /// The steps in this window, and their time.
    window: (u32, Duration),
    fastest: Duration,
    /// While the other mode is on trial, the mean step time of the one that was in use.
    incumbent: Option<Duration>,
    /// Windows since the last trial.
    waited: u32,
    /// Windows that must pass between trials.
    wait: u32,
}

impl Scheduler {
    pub fn new() -> Self {
        let window = (0, Duration::ZERO);
        Self { together: true, window, fastest: Duration::MAX, incumbent: None, waited: 0, wait: 1 }
    }

    pub fn each<I: IndexedParallelIterator>(&self, items: I, work: impl Fn(I::Item) + Send + Sync) {
        items.with_min_len(if self.together { 1 } else { usize::MAX }).for_each(work);
    }

    pub fn join(&self, first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
        if self.together {
            rayon::join(first, second);
        } else {
            first();
            second();
        }
    }

    pub fn timed(&mut self, step: Duration) {
        self.fastest = self.fastest.min(step);
        self.window = (self.window.0 + 1, self.window.1 + step);
        if self.window.1 < WINDOW || self.window.0 < 2 {
            return;
        }
        let (steps, time) = std::mem::take(&mut self.window);
        let mean = time / steps;
        self.waited += 1;
        match self.incumbent.take() {
            Some(incumbent) => {
                let (together, alone) =
                    if self.together { (mean, incumbent) } else { (incumbent, mean) };
                // A busy machine's windows vary widely, and threads that are held up can lose far
                // more than they gain. So they must win clearly, and are soon tried again.
                self.together = together < alone * 4 / 5;
                self.wait = if self.together { 2 } else { (2 * self.wait).min(LONGEST_WAIT) };
                self.waited = 0;
            }
            // Threads that keep near their best pace are not being held up.
            None if self.together && mean < self.fastest * 7 / 4 => {}
            None if self.waited >= self.wait => {
                (self.incumbent, self.together) = (Some(mean), !self.together);
            }
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of 20,000 steps that are taken together, given their times in microseconds.
    fn share_together(scheduler: &mut Scheduler, together: impl Fn(u64) -> u64, alone: u64) -> f64 {
        let shared = (0..20_000).filter(|&step| {
            let way = scheduler.together;
            scheduler.timed(Duration::from_micros(if way { together(step) } else { alone }));
            way
        });
        shared.count() as f64 / 20_000.0
    }

    #[test]
    fn threads_rest_while_the_machine_is_busy_and_return_afterwards() {
        let mut scheduler = Scheduler::new();
        assert_eq!(share_together(&mut scheduler, |_| 500, 900), 1.0);
        let stalling = |step| if step % 3 == 0 { 4000 } else { 500 };
        assert!(share_together(&mut scheduler, stalling, 900) < 0.02);
        assert!(share_together(&mut scheduler, |_| 500, 900) > 0.9);
    }
}
