//! Models whose shape is known at compile time.

use core::borrow::Borrow;

use crate::file::{Container, LoadError, Mote, Program, headers_agree};
use crate::infer::{InputError, Raw, Session};
use crate::meaning::Treatment;
use crate::plan::{Kernels, Plan, Step};

/// A model with its plan as a constant. [`model!`](crate::model!) declares one.
///
/// Firmware links only the kernels that the plan uses, and no parser for the file's header.
pub trait Fixed: Copy + Default {
    /// The plan.
    const PLAN: &'static Plan;
    /// Its steps.
    const STEPS: &'static [Step];
    /// What its files have in their prefix: a hash of the plan, and of sections that change answers.
    #[doc(hidden)]
    const FINGERPRINT: u64;
    /// Its files' treatments. As a constant, they cost a model that has none no code.
    #[doc(hidden)]
    const TREATMENTS: &'static [Treatment] = &[];
    /// The model's working memory: `[u32; N]`.
    type Arena: AsMut<[u32]>;
    /// An arena to start from, for a `static` or a local.
    const ARENA: Self::Arena;
    /// One sample, as an array of `T`.
    type Input<T>: AsRef<[T]>;
    /// The model's result, as an array of `T`.
    type Output<T>: AsMut<[T]>;
    /// A result of zeros.
    const ZEROS: Self::Output<f32>;

    /// Checks that `bytes` start with a whole file of this model. After this, running cannot fail.
    fn load(bytes: &[u8]) -> Result<Mote<'_, Self>, LoadError> {
        const { assert!(is_sound(Self::PLAN, Self::STEPS), "the plan is not one that the planner made") };
        let container = Container::check(bytes)?;
        if container.fingerprint() != Self::FINGERPRINT {
            return Err(LoadError::OtherModel);
        }
        // A model with no int8 weights links no check of their rescales.
        let steps = if const { any_has_int8_weights(Self::STEPS) } { Self::STEPS } else { &[] };
        let is_valid = |step: &Step| step.rescales_are_valid(container.parameters());
        let is_treatable = const { Self::TREATMENTS.is_empty() }
            || container.prefix().input_scalings as usize == Self::TREATMENTS.len();
        if container.suits(Self::PLAN) && is_treatable && steps.iter().all(is_valid) {
            Ok(Mote { container, program: Self::default() })
        } else {
            Err(LoadError::Invalid)
        }
    }
}

const fn any_has_int8_weights(mut steps: &[Step]) -> bool {
    while let [step, rest @ ..] = steps
        && !step.has_int8_weights()
    {
        steps = rest;
    }
    !steps.is_empty()
}

const fn is_sound(plan: &Plan, mut steps: &[Step]) -> bool {
    while let [step, rest @ ..] = steps
        && plan.admits(step)
    {
        steps = rest;
    }
    plan.is_sound() && steps.is_empty()
}

impl<M: Fixed> Program for M {
    const KERNELS: Kernels = M::PLAN.kernels;
    const UNROLLED: &'static [Step] = if M::PLAN.is_unrolled() { M::STEPS } else { &[] };

    #[inline(always)]
    fn plan(&self) -> &Plan {
        M::PLAN
    }

    #[inline(always)]
    fn steps(&self) -> impl Iterator<Item = impl Borrow<Step>> {
        M::STEPS.iter()
    }

    #[inline(always)]
    fn treatments(&self) -> &[Treatment] {
        M::TREATMENTS
    }
}

impl<'a, M: Fixed> Mote<'a, M> {
    /// Pairs the model with its arena, which is the right size by its type.
    pub fn on<'s>(&'s self, arena: &'s mut M::Arena) -> Session<'s, M> {
        Session::new(self, arena.as_mut())
    }

    /// The index of the class of one sample of raw values.
    pub fn classify<T: Raw>(
        &self,
        arena: &mut M::Arena,
        raw: &M::Input<T>,
    ) -> Result<usize, InputError> {
        let mut session = self.on(arena);
        session.fill(raw.as_ref())?;
        session.run();
        Ok(session.class())
    }

    /// The outputs for one sample of raw values: quantities in their raw units, or class scores.
    pub fn predict<T: Raw>(
        &self,
        arena: &mut M::Arena,
        raw: &M::Input<T>,
    ) -> Result<M::Output<f32>, InputError> {
        let (mut session, mut outputs) = (self.on(arena), M::ZEROS);
        session.fill(raw.as_ref())?;
        session.run();
        for (output, value) in outputs.as_mut().iter_mut().zip(session.values()) {
            *output = value;
        }
        Ok(outputs)
    }

    /// Checks that `bytes` hold this model retrained: the same architecture, inputs and labels.
    pub fn retrained<'b>(&self, bytes: &'b [u8]) -> Result<Mote<'b, M>, LoadError> {
        let other = M::load(bytes)?;
        let same = headers_agree(other.container.header(), self.container.header());
        if same { Ok(other) } else { Err(LoadError::OtherModel) }
    }

    /// Switches to such a file. Any other is refused, and the model stays as it was.
    pub fn replace(&mut self, bytes: &'a [u8]) -> Result<(), LoadError> {
        self.retrained(bytes).map(|retrained| *self = retrained)
    }
}

#[cfg(not(slim))]
/// Declares a model as a type, with its plan worked out and its buffers sized at compile time.
///
/// ```
/// use motenet_core::model::zoo;
///
/// motenet_core::model! {
///     /// Tells gestures apart, from two seconds of an accelerometer.
///     pub Gestures: Shape::signal(100, 3) => [conv1d(8, 5).stride(2), relu(), global_average_pool(), dense(4)]
/// }
/// motenet_core::model!(Digits = zoo::SMALL);
/// ```
///
/// The type has the constant `MODEL`, for the trainer, and implements [`Fixed`]. A wrong shape is a
/// compile error: "layer 2 (conv) has a 5x5 window, but its input is only 4x4".
///
/// ```compile_fail
/// motenet_core::model!(Wrong: Shape::image(8, 8, 1) => [max_pool(2), conv(4, 5)]);
/// ```
#[macro_export]
macro_rules! model {
    ($(#[$meta:meta])* $vis:vis $name:ident: $input:expr => [$($layer:expr),* $(,)?]) => {
        $crate::model!($(#[$meta])* $vis $name = {
            use $crate::model::*;
            Model::new($input, &[$($layer),*])
        });
    };
    ($(#[$meta:meta])* $vis:vis $name:ident = $model:expr) => {
        $crate::planned_model! {
            $(#[$meta])* $vis $name,
            plan = $name::PLANNED.plan,
            steps = $name::PLANNED.steps::<{ $name::PLANNED.plan.steps }>(),
            fingerprint = $name::PLANNED.plan.fingerprint(<$name as $crate::Fixed>::STEPS),
        }

        impl $name {
            /// The architecture.
            pub const MODEL: $crate::model::Model<'static> = $model;
            const PLANNED: $crate::plan::Planned<{ $name::MODEL.layers.len() }> =
                $crate::plan::Planned::new(&$name::MODEL);
        }

        $crate::trainable!($name);
    };
}

/// Declares a [`Fixed`] type from a finished plan and an array of its steps, as exports do.
#[doc(hidden)]
#[macro_export]
macro_rules! planned_model {
    ($(#[$meta:meta])* $vis:vis $name:ident, plan = $plan:expr, steps = $steps:expr, fingerprint = $hash:expr, $(treatments = $bits:expr,)?) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default)]
        $vis struct $name;

        const _: () = {
            const PLAN: $crate::plan::Plan = $plan;

            impl $crate::Fixed for $name {
                const PLAN: &'static $crate::plan::Plan = &PLAN;
                const STEPS: &'static [$crate::plan::Step] = &$steps;
                const FINGERPRINT: u64 = $hash;
                $(const TREATMENTS: &'static [$crate::meaning::Treatment] = &$bits;)?
                type Arena = [u32; PLAN.arena_bytes / 4];
                const ARENA: Self::Arena = [0; PLAN.arena_bytes / 4];
                type Input<T> = [T; PLAN.input.shape.values()];
                type Output<T> = [T; PLAN.output.shape.values()];
                const ZEROS: Self::Output<f32> = [0.0; PLAN.output.shape.values()];
            }
        };
    };
}
