//! A model with its arena: filling the input, running, and reading the answer.

use core::borrow::Borrow;
use core::fmt;

use super::dispatch;
use super::raw::{Raw, keeps_bytes};
use crate::backend::{Backend, Native, Portable};
use crate::file::{Mote, Program};
use crate::meaning::{Quantisation, Scaling};
use crate::model::Element;
use crate::plan::{Step, Tensor};

/// The arena has fewer bytes than the model needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArenaTooSmall {
    /// The plan's `arena_bytes`.
    pub needed: usize,
    /// The arena's size in bytes.
    pub given: usize,
}

impl fmt::Display for ArenaTooSmall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the model needs an arena of {} bytes, and has {}", self.needed, self.given)
    }
}

impl core::error::Error for ArenaTooSmall {}

/// Why raw values cannot become a model's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum InputError {
    /// There are too many or too few values.
    Length { needed: usize, given: usize },
    /// The value at this index is NaN.
    NotANumber { index: usize },
    /// The model was imported without saying how its inputs are scaled.
    UnknownScaling,
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length { needed, given } => {
                write!(f, "the model takes {needed} values, not {given}")
            }
            Self::NotANumber { index } => write!(f, "value {} is not a number", index + 1),
            Self::UnknownScaling => f.write_str("the model does not say how its inputs are scaled"),
        }
    }
}

impl core::error::Error for InputError {}

/// A model and the arena that it runs in. All state is in the arena, so sessions are free to make.
pub struct Session<'a, P> {
    mote: &'a Mote<'a, P>,
    arena: &'a mut [u32],
}

impl<P: Program> Mote<'_, P> {
    /// Pairs the model with an arena of at least the plan's `arena_bytes`.
    pub fn session<'s>(&'s self, arena: &'s mut [u32]) -> Result<Session<'s, P>, ArenaTooSmall> {
        let (needed, given) = (self.plan().arena_bytes, size_of_val(arena));
        if given < needed {
            Err(ArenaTooSmall { needed, given })
        } else {
            Ok(Session::new(self, arena))
        }
    }

    /// Scales and quantises raw values into the bytes of whole positions of an input tensor: a
    /// sample, or one reading of a recording. Values out of range saturate.
    pub fn prepare<T: Raw>(&self, raw: &[T], input: &mut [u8]) -> Result<(), InputError> {
        let (element, quantisation) = (self.plan().input.element, self.edges().input);
        let (needed, given) = (input.len() / element.bytes(), raw.len());
        if needed != given {
            return Err(InputError::Length { needed, given });
        }
        if let (Some(bytes), [scaling]) = (T::as_bytes(raw), self.input_scaling())
            && keeps_bytes(scaling, quantisation, element)
        {
            let lowest = (element.bias() - 128) as u8;
            input.iter_mut().zip(bytes).for_each(|(input, byte)| *input = byte ^ lowest);
            return Ok(());
        }
        if let Some(index) = raw.iter().position(|&value| value.into().is_nan()) {
            return Err(InputError::NotANumber { index });
        }
        let scaled = |(&value, scaling): (&T, &Scaling)| scaling.apply(value.into());
        match self.input_scaling() {
            [] => return Err(InputError::UnknownScaling),
            scaling => element.write(
                raw.iter().zip(scaling.iter().cycle()).map(scaled),
                quantisation,
                input,
            ),
        }
        Ok(())
    }

    /// The index of the highest score in the bytes of a logits tensor, and the first of equals.
    /// A lone score is a sigmoid's probability, which picks class 1 from a half upwards.
    pub fn class_of(&self, logits: &[u8]) -> usize {
        fn best<T: PartialOrd + Copy>(scores: impl Iterator<Item = T>) -> usize {
            let best =
                scores.enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best });
            best.map_or(0, |(index, _)| index)
        }
        let Tensor { element, shape, .. } = self.plan().logits;
        let mut floats = Element::F32.read(logits, Quantisation::NONE);
        match (element, shape.values()) {
            (Element::I8, 1) => logits.iter().any(|&byte| byte as i8 >= 0).into(),
            (Element::U8, 1) => logits.iter().any(|&byte| byte >= 128).into(),
            (Element::F32, 1) => floats.any(|probability| probability >= 0.5).into(),
            (Element::I8, _) => best(logits.iter().map(|&byte| byte as i8)),
            (Element::U8, _) => best(logits.iter()),
            (Element::F32, _) => best(floats),
        }
    }

    /// The real values in the bytes of an output tensor; quantities are in their raw units.
    pub fn values_of(&self, output: &[u8]) -> impl Iterator<Item = f32> {
        let scaling = self.output_scaling();
        let values = self.plan().output.element.read(output, self.edges().output).enumerate();
        values.map(|(index, value)| scaling.get(index).map_or(value, |scaling| scaling.undo(value)))
    }
}

impl<'a, P: Program> Session<'a, P> {
    pub(crate) fn new(mote: &'a Mote<'a, P>, arena: &'a mut [u32]) -> Self {
        Self { mote, arena }
    }

    /// The bytes of the input tensor, to fill before each run.
    pub fn input(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(self.arena)[self.mote.plan().input.range()]
    }

    /// Fills the input from raw values, scaled as the training data was.
    pub fn fill<T: Raw>(&mut self, raw: &[T]) -> Result<(), InputError> {
        self.mote.prepare(raw, self.input())
    }

    /// Runs the model. This overwrites the input.
    #[inline]
    pub fn run(&mut self) {
        self.run_while(|_, _| true);
    }

    /// Runs the model with the plain Rust kernels that any core can use, to check faster ones against.
    pub fn run_portable(&mut self) {
        self.run_portable_while(|_, _| true);
    }

    /// As [`run_while`](Self::run_while), with those kernels.
    pub fn run_portable_while(&mut self, go_on: impl FnMut(&Step, &[u8]) -> bool) {
        self.run_on::<Portable>(go_on);
    }

    /// Runs the model, and shows `go_on` each step with the bytes that it wrote. Stops after the
    /// step for which that returns `false`.
    #[inline]
    pub fn run_while(&mut self, go_on: impl FnMut(&Step, &[u8]) -> bool) {
        self.run_on::<Native>(go_on);
    }

    #[inline]
    fn run_on<B: Backend>(&mut self, mut go_on: impl FnMut(&Step, &[u8]) -> bool) {
        let parameters = self.mote.frame.parameters();
        macro_rules! run {
            (unrolled $($index:literal)*) => {$(
                if const { $index < P::UNROLLED.len() } {
                    run!(&P::UNROLLED[$index]);
                }
            )*};
            ($step:expr) => {
                dispatch::run::<P, B>($step, parameters, self.arena);
                if !go_on($step, self.tensor(&$step.output)) {
                    return;
                }
            };
        }
        run!(unrolled 0 1 2 3);
        if const { P::UNROLLED.is_empty() } {
            for step in self.mote.program.steps() {
                run!(step.borrow());
            }
        }
    }

    /// The bytes of one of this model's tensors, until a later step reuses their place.
    #[inline]
    pub fn tensor(&self, tensor: &Tensor) -> &[u8] {
        bytemuck::cast_slice(self.arena).get(tensor.range()).unwrap_or_default()
    }

    /// The bytes of the output tensor.
    pub fn output(&self) -> &[u8] {
        self.tensor(&self.mote.plan().output)
    }

    /// The bytes of the final softmax's input, or of the output if there is none.
    pub fn logits(&self) -> &[u8] {
        self.tensor(&self.mote.plan().logits)
    }

    /// The index of the class with the highest logit, and the first of equals.
    pub fn class(&self) -> usize {
        self.mote.class_of(self.logits())
    }

    /// The outputs as real values; quantities are in their raw units.
    pub fn values(&self) -> impl Iterator<Item = f32> {
        self.mote.values_of(self.output())
    }
}
