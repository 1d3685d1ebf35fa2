//! Inference. Every core gives the same bytes: integer steps follow TensorFlow Lite Micro's
//! arithmetic, and f32 steps sum in one order, without fused multiply-adds.

mod answer;
mod input;
mod session;
mod stream;

pub use answer::probabilities;
pub use input::{InputError, Raw};
pub use session::{ArenaTooSmall, Session};
pub use stream::Stream;

#[cfg(feature = "std")]
#[doc(hidden)]
pub use crate::backend::tally::Tally;
