//! The model, its working memory and its answers. This file is the same in every exported crate.

use motenet_core::Fixed;
use motenet_core::file::{LoadError, Mote};
use motenet_core::infer::{InputError, Raw};

use crate::{Input, Net, Output};

/// The model's working memory. It is large, so keep it in a `static` if the stack is small.
pub struct Arena(pub(crate) <Net as Fixed>::Arena);

impl Arena {
    /// An empty arena.
    pub const fn new() -> Self {
        Self(Net::ARENA)
    }

    /// The input tensor, to fill before each [`Model::run`]: running overwrites it.
    pub fn input(&mut self) -> &mut Input {
        let bytes = &mut bytemuck::cast_slice_mut(&mut self.0)[Net::PLAN.input.range()];
        let Ok(input) = bytemuck::cast_slice_mut::<u8, _>(bytes).try_into() else { unreachable!() };
        input
    }

    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Default for Arena {
    fn default() -> Self {
        Self::new()
    }
}

/// Weights that have been checked. They run in place, and are never copied.
#[derive(Clone, Copy)]
pub struct Model<'a>(pub(crate) Mote<'a, Net>);

impl<'a> Model<'a> {
    /// Checks the built-in weights.
    pub fn new() -> Result<Self, LoadError> {
        Net::load(motenet_core::include_mote!("../model.mote")).map(Self)
    }

    /// Switches to retrained weights for the same architecture, inputs and labels: a `.mote` file at
    /// an address that is a multiple of 4. Any other is refused, and the model stays as it was.
    pub fn load(&mut self, bytes: &'a [u8]) -> Result<(), LoadError> {
        self.0.replace(bytes)
    }

    /// Runs the model on raw values, in the units of the training data. Those out of range
    /// saturate, and NaN is refused unless its channel may be missing.
    pub fn predict<'r, T: Raw>(
        &self,
        arena: &'r mut Arena,
        raw: &[T; crate::INPUT_VALUES],
    ) -> Result<Prediction<'r>, InputError>
    where
        'a: 'r,
    {
        self.0.on(&mut arena.0).fill(raw)?;
        Ok(self.run(arena))
    }

    /// Runs the model on the tensor in [`Arena::input`].
    pub fn run<'r>(&self, arena: &'r mut Arena) -> Prediction<'r>
    where
        'a: 'r,
    {
        self.0.on(&mut arena.0).run();
        Prediction { mote: self.0, arena }
    }

    /// How many raw values lie outside their [range](Self::input_range). `raw` is a whole input, or
    /// any number of readings.
    pub fn clipped<T: Raw>(&self, raw: &[T]) -> usize {
        self.0.clipped(raw)
    }

    /// The lowest and highest raw value that the active weights take on a channel without clipping.
    pub fn input_range(&self, channel: usize) -> Option<(f32, f32)> {
        self.0.input_range(channel)
    }

    /// The active file, with its labels, scales, zero points and standardisation.
    pub fn file(&self) -> &Mote<'a, Net> {
        &self.0
    }
}

/// The result of one run. It lives in the arena.
pub struct Prediction<'a> {
    pub(crate) mote: Mote<'a, Net>,
    arena: &'a Arena,
}

impl<'a> Prediction<'a> {
    /// The index of the class with the highest logit, and the first of equals.
    pub fn class(&self) -> usize {
        self.mote.class_of(self.logits())
    }

    pub(crate) fn logits(&self) -> &[u8] {
        &self.arena.bytes()[Net::PLAN.logits.range()]
    }

    /// The name of that class, if the model has labels.
    pub fn label(&self) -> Option<&'a str> {
        self.mote.labels().get(self.class())
    }

    /// The outputs as real numbers: class scores, or quantities in their raw units.
    pub fn values(&self) -> impl Iterator<Item = f32> {
        self.mote.values_of(bytemuck::cast_slice(self.output()))
    }

    /// The output tensor.
    pub fn output(&self) -> &'a Output {
        let bytes = &self.arena.bytes()[Net::PLAN.output.range()];
        let Ok(output) = bytemuck::cast_slice(bytes).try_into() else { unreachable!() };
        output
    }
}
