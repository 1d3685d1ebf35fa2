//! One reading at a time, for models that were trained on recordings.

use motenet_core::Fixed;
use motenet_core::infer::{InputError, Raw};

use crate::{Arena, INPUT_CHANNELS, Model, Net, Prediction, STRIDE};

/// The latest window of readings.
pub type Stream = motenet_core::infer::Stream<{ Net::PLAN.input.bytes() }, STRIDE>;

impl<'a> Model<'a> {
    /// Takes one raw reading, and runs the model if that completes a window: once the first is
    /// full, and then every [`STRIDE`] readings.
    pub fn push<'r, T: Raw>(
        &self,
        arena: &'r mut Arena,
        stream: &mut Stream,
        reading: &[T; INPUT_CHANNELS],
    ) -> Result<Option<Prediction<'r>>, InputError>
    where
        'a: 'r,
    {
        let whole = stream.push(&self.0, reading, self.0.on(&mut arena.0).input())?;
        Ok(whole.then(|| self.run(arena)))
    }
}
