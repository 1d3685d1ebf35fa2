//! The progress bar, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use motenet_core::meaning::Task;

use crate::cli::status;
use crate::evaluate::shown;
use crate::train::Progress;
use crate::{Error, Failure, Result};

pub const RESUME: &str = "give the same command with --resume to carry on";

const TEMPLATE: &str = "{bar:24} {human_pos}/{human_len} steps  {msg}  {eta} left";
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
/// Where there is no terminal, as in a CI log, a line is printed this often instead.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Shows training's progress on stderr, until it is dropped.
pub struct Bar {
    bar: ProgressBar,
    task: Task,
    shown_at: Instant,
}

impl Bar {
    /// From now on, Ctrl-C asks the run to stop, and a second one ends it at once.
    pub fn start(title: &str, task: Task) -> Result<Self> {
        let interrupt = || {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(Failure::Other as i32);
            }
        };
        ctrlc::set_handler(interrupt).map_err(Error::new)?;
        status(title);
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Self { bar, task, shown_at: Instant::now() })
    }

    /// Call after each step. Breaks once the user has asked to stop.
    pub fn show(&mut self, progress: &Progress) -> ControlFlow<()> {
        let interval = if self.bar.is_hidden() { LOG_INTERVAL } else { REDRAW_INTERVAL };
        if self.shown_at.elapsed() >= interval {
            self.shown_at = Instant::now();
            self.draw(progress);
        }
        unless_interrupted().map_or(ControlFlow::Break(()), ControlFlow::Continue)
    }

    fn draw(&self, &Progress { step, steps, loss, validation }: &Progress) {
        let validation = validation.map_or("-".to_owned(), |score| shown(self.task, score.into()));
        let message = format!("loss {loss:.4}  validation {validation}");
        if self.bar.is_hidden() {
            status(format_args!("{step}/{steps} steps  {message}"));
        }
        let is_first = self.bar.length().is_none();
        self.bar.set_length(steps as u64);
        self.bar.set_position(step as u64);
        self.bar.set_message(message);
        // A resumed run's earlier steps must not count towards its speed.
        if is_first {
            self.bar.reset_eta();
        }
    }
}

/// Fails if the user has asked to stop.
pub fn unless_interrupted() -> Result<()> {
    if INTERRUPTED.load(Ordering::Relaxed) {
        return Err(Error::new("stopped before anything was replaced").fix(RESUME));
    }
    Ok(())
}
