//! A model with its arena: filling the input, running, and reading the answer.

use core::borrow::Borrow;
use core::fmt;
use core::marker::PhantomData;

use super::{InputError, Raw};
use crate::backend::{Backend, Native, Portable};
use crate::file::{Mote, Program};
use crate::kernel::Build;
use crate::plan::{Kernels, Step, Tensor};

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

/// A program's kernels on a backend.
struct On<P, B>(PhantomData<(P, B)>);

impl<P: Program, B: Backend> Build for On<P, B> {
    type Backend = B;
    const KERNELS: Kernels = P::KERNELS;
    const UNROLLED: bool = !P::UNROLLED.is_empty();
}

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
            return Err(ArenaTooSmall { needed, given });
        }
        Ok(Session::new(self, arena))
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

    /// As [`run_while`](Self::run_while), with the plain Rust kernels, to check faster ones against.
    #[doc(hidden)]
    #[cfg(not(slim))]
    pub fn run_portable_while(&mut self, go_on: impl FnMut(&Step, &[u8]) -> bool) {
        self.run_on::<Portable>(go_on);
    }

    /// Runs the model, and shows `each` every step with the bytes that it wrote, and a
    /// [`Tally`](super::Tally) to take.
    #[doc(hidden)]
    #[cfg(feature = "std")]
    pub fn run_counting(&mut self, mut each: impl FnMut(&Step, &[u8])) {
        self.run_on::<crate::backend::tally::Counting>(|step, bytes| {
            each(step, bytes);
            true
        });
    }

    /// Runs the model, and shows `go_on` each step with the bytes that it wrote. Stops after the
    /// step for which that returns `false`.
    #[inline]
    pub fn run_while(&mut self, go_on: impl FnMut(&Step, &[u8]) -> bool) {
        self.run_on::<Native>(go_on);
    }

    #[inline]
    fn run_on<B: Backend>(&mut self, mut go_on: impl FnMut(&Step, &[u8]) -> bool) {
        let parameters = self.mote.container.parameters();
        macro_rules! run {
            (unrolled $($index:literal)*) => {$(
                if const { $index < P::UNROLLED.len() } {
                    run!(&P::UNROLLED[$index]);
                }
            )*};
            ($step:expr) => {
                Step::run::<On<P, B>>($step, parameters, self.arena);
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

    /// Each class's probability. A model with one output has two classes.
    pub fn probabilities(&self) -> impl Iterator<Item = f32> {
        self.mote.probabilities_of(self.logits())
    }

    /// The outputs as real values; quantities are in their raw units.
    pub fn values(&self) -> impl Iterator<Item = f32> {
        self.mote.values_of(self.output())
    }
}
