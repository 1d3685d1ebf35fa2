//! A model that learns, in buffers whose sizes are known at compile time.

use super::node::{FloatTensor, Node, Pass};
use super::optimiser::{Method, Parameters, Update};
use super::random::{Init, Random};
use super::shard::Shard;
use super::simd::Cpu;
use super::typed::{Answer, Floats, LearnError, Trainable, Values};

/// An optimiser, as a type that says how much memory it needs.
pub trait Optimiser {
    /// Its state: so many arrays like the parameters `P`.
    type State<P: Floats>: AsMut<[P]> + Floats;

    /// Its method and learning rate.
    #[doc(hidden)]
    fn rule(&self) -> (Method, f32);
}

/// Plain gradient descent, which keeps no state.
#[derive(Clone, Copy, Debug)]
pub struct Sgd {
    /// The learning rate.
    pub rate: f32,
}

/// Gradient descent with momentum, which keeps one float for each parameter.
#[derive(Clone, Copy, Debug)]
pub struct Momentum {
    /// The learning rate.
    pub rate: f32,
    /// The share of its velocity that each step keeps, such as 0.9.
    pub kept: f32,
}

/// Adam, which keeps two floats for each parameter.
#[derive(Clone, Copy, Debug)]
pub struct Adam {
    /// The learning rate.
    pub rate: f32,
}

impl Optimiser for Sgd {
    type State<P: Floats> = [P; 0];

    fn rule(&self) -> (Method, f32) {
        (Method::Sgd, self.rate)
    }
}

impl Optimiser for Momentum {
    type State<P: Floats> = [P; 1];

    fn rule(&self) -> (Method, f32) {
        (Method::Momentum(self.kept), self.rate)
    }
}

impl Optimiser for Adam {
    type State<P: Floats> = [P; 2];

    fn rule(&self) -> (Method, f32) {
        (Method::Adam, self.rate)
    }
}

/// A model's f32 parameters, with all that it needs to learn and predict. It gives the same bits on
/// every host and chip.
///
/// ```
/// use motenet_core::train::{Adam, Learner};
///
/// motenet_core::model!(Xor: Shape::vector(2) => [dense(8), tanh(), dense(2)]);
///
/// let mut learner = Learner::new(Xor, Adam { rate: 0.05 }, 1);
/// for _ in 0..200 {
///     for (input, class) in [([0., 0.], 0), ([0., 1.], 1), ([1., 0.], 1), ([1., 1.], 0)] {
///         learner.learn(&input, class)?;
///     }
/// }
/// assert_eq!(learner.classify(&[1.0, 0.0]), 1);
/// assert_eq!(learner.classify(&[1.0, 1.0]), 0);
/// # Ok::<(), motenet_core::train::LearnError>(())
/// ```
///
/// An input of the wrong size is a compile error: "this model needs `[f32; 2]` here".
///
/// ```compile_fail,E0277
/// # use motenet_core::train::{Adam, Learner};
/// # motenet_core::model!(Xor: Shape::vector(2) => [dense(8), tanh(), dense(2)]);
/// Learner::new(Xor, Adam { rate: 0.05 }, 1).classify(&[1.0, 0.0, 1.0]);
/// ```
pub struct Learner<M: Trainable, O: Optimiser> {
    /// The optimiser. Its rate may be changed at any time.
    pub optimiser: O,
    /// This times each weight is added to its gradient.
    pub l2: f32,
    parameters: M::Parameters,
    state: O::State<M::Parameters>,
    arena: M::Workspace,
    /// Samples studied since the last update.
    pending: u32,
    steps: usize,
    random: Random,
}

impl<M: Trainable, O: Optimiser> Learner<M, O> {
    /// A learner with random weights.
    #[inline(always)]
    pub fn new(model: M, optimiser: O, seed: u32) -> Self {
        let mut learner = Self::zeroed(model, optimiser);
        learner.initialise(Init::He, Init::Zeros, seed);
        learner
    }

    /// A learner whose parameters are all zero, for a `static`. Fill them with
    /// [`initialise`](Self::initialise) or [`parameters_mut`](Self::parameters_mut).
    pub const fn zeroed(_model: M, optimiser: O) -> Self {
        const { M::LAYOUT.check() };
        Self {
            optimiser,
            l2: 0.0,
            parameters: Floats::ZEROS,
            state: Floats::ZEROS,
            arena: Floats::ZEROS,
            pending: 0,
            steps: 0,
            random: Random::new(0),
        }
    }

    /// Draws new parameters, and forgets all that was learnt.
    pub fn initialise(&mut self, weights: Init, biases: Init, seed: u32) {
        (self.random, self.pending, self.steps) = (Random::new(seed), 0, 0);
        self.state.as_mut().iter_mut().for_each(|slot| slot.as_mut().fill(0.0));
        self.arena.as_mut().fill(0.0);
        for node in M::NODES {
            node.initialise(weights, biases, &mut self.random, self.parameters.as_mut());
        }
    }

    /// Takes one step towards the answer to a sample, and gives the loss before it. The answer is
    /// a class's index, or a reference to the wanted outputs.
    pub fn learn(
        &mut self,
        input: &impl Values<M::Input<f32>>,
        answer: impl Answer<M::Output<f32>>,
    ) -> Result<f32, LearnError> {
        let loss = self.study(input, answer)?;
        self.update();
        Ok(loss)
    }

    /// As [`learn`](Self::learn), but only adds the sample to the batch of the next
    /// [`update`](Self::update).
    pub fn study(
        &mut self,
        input: &impl Values<M::Input<f32>>,
        answer: impl Answer<M::Output<f32>>,
    ) -> Result<f32, LearnError> {
        if !input.values().iter().all(|value| value.is_finite()) {
            return Err(LearnError::BadInput);
        }
        let dropout = Some(self.random.clone().bits());
        self.forward(input.values(), dropout);
        let (pass, mut shard) = self.open(dropout);
        let (output, gradient) = shard.output(Self::last(), 0);
        let loss = answer.loss(output, gradient)?;
        if !loss.is_finite() {
            return Err(LearnError::Diverged);
        }
        for node in M::NODES[1..].iter().rev() {
            shard.parameter_gradients(&pass, node);
            shard.backward(&pass, node);
        }
        self.random.bits();
        self.pending = self.pending.saturating_add(1);
        Ok(loss)
    }

    /// Takes one step along the mean gradient of the samples studied since the last, if any.
    pub fn update(&mut self) {
        let mut shard = Shard::new(&M::LAYOUT, self.arena.as_mut(), 0..0);
        match core::mem::take(&mut self.pending) {
            0 => return,
            1 => {}
            samples => {
                let share = 1.0 / samples as f32;
                shard.sums().iter_mut().for_each(|sum| *sum *= share);
            }
        }
        let (method, rate) = self.optimiser.rule();
        let update = Update::new(method, rate, self.steps).regularised(self.l2, 0.0);
        let mut slots = self.state.as_mut().iter_mut().map(AsMut::as_mut);
        let state = [(); 2].map(|()| slots.next().unwrap_or_default());
        let mut parameters = Parameters { values: self.parameters.as_mut(), state };
        for node in M::NODES {
            node.update(Cpu::SCALAR, &update, &mut parameters, shard.sums());
        }
        self.steps = self.steps.saturating_add(1);
    }

    /// The outputs for a sample: a logit for each class, or the quantities. `.into()` makes them
    /// one of nalgebra's vectors.
    pub fn predict(&mut self, input: &impl Values<M::Input<f32>>) -> M::Output<f32> {
        let mut outputs = M::ZEROS;
        outputs.as_mut().copy_from_slice(self.forward(input.values(), None));
        outputs
    }

    /// The class of a sample: the first with the highest logit.
    pub fn classify(&mut self, input: &impl Values<M::Input<f32>>) -> usize {
        let logits = self.forward(input.values(), None);
        (1..logits.len())
            .fold(0, |best, class| if logits[class] > logits[best] { class } else { best })
    }

    /// Each layer's weights and then its biases, laid out as its [`Op`](crate::model::Op) says. A
    /// batch norm has a gain and a bias for each channel, and keeps no statistics.
    pub fn parameters(&self) -> &M::Parameters {
        &self.parameters
    }

    /// The same, to be loaded or changed.
    pub fn parameters_mut(&mut self) -> &mut M::Parameters {
        &mut self.parameters
    }

    /// The weights and biases of one layer, counted from 1.
    ///
    /// # Panics
    /// If the model has fewer layers.
    pub fn layer_mut(&mut self, layer: usize) -> (&mut [f32], &mut [f32]) {
        let (weights, biases) = (M::NODES[layer].weights(), M::NODES[layer].biases());
        self.parameters.as_mut()[weights.start..biases.end].split_at_mut(weights.len())
    }

    fn forward(&mut self, input: &[f32], dropout: Option<u32>) -> &[f32] {
        let (pass, mut shard) = self.open(dropout);
        shard.load(&M::NODES[0], 0, |values| values.copy_from_slice(input));
        for node in &M::NODES[1..] {
            shard.forward(&pass, node);
        }
        let FloatTensor { values, shape, .. } = Self::last().output;
        &self.arena.as_mut()[values..][..shape.values()]
    }

    #[inline(always)]
    fn open(&mut self, dropout: Option<u32>) -> (Pass<'_>, Shard<'_>) {
        let parameters = self.parameters.as_ref();
        let pass = Pass { cpu: Cpu::SCALAR, parameters, derived: &[], dropout };
        (pass, Shard::new(&M::LAYOUT, self.arena.as_mut(), 0..1))
    }

    fn last() -> &'static Node {
        &M::NODES[M::NODES.len() - 1]
    }
}
