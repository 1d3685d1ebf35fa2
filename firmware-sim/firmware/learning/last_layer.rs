//! Retrains the last layer of `small`, while its integer layers stay frozen. This file is plain
//! `no_std` code, the same on host and chip.
//!
//! The new layer is the old one plus a float correction that starts at zero. That learns what
//! training the layer's own weights would, and needs nothing but the model file.

use core::cmp::Ordering;

use motenet_core::Fixed;
use motenet_core::file::Mote;
use motenet_core::model::zoo;
use motenet_core::train::{Answer, LearnError, Learner, Sgd};

/// The step that gives the last layer its input.
const LAST_FROZEN: usize = Small::STEPS.len() - 2;
const FEATURES: usize = Small::STEPS[LAST_FROZEN].output.shape.values();
const CLASSES: usize = Small::PLAN.output.shape.values();

/// The first learning rate. It was chosen on the validation split.
pub const RATE: f32 = 0.08;
/// The samples after which the rate has halved.
const HALVED_AFTER: f32 = 500.0;

motenet_core::model!(pub Small = zoo::SMALL);
motenet_core::model!(Correction: Shape::vector(FEATURES) => [dense(CLASSES)]);

/// What the frozen model makes of one picture.
pub struct Seen {
    features: [f32; FEATURES],
    logits: [f32; CLASSES],
}

impl Seen {
    /// Room for one picture's values.
    pub const NOTHING: Self = Self { features: [0.0; _], logits: [0.0; _] };

    /// Runs the integer model on the input in `arena`, and keeps what its last layer reads and writes.
    pub fn look(&mut self, model: &Mote<Small>, arena: &mut <Small as Fixed>::Arena) {
        model.on(arena).run_while(|step, bytes| {
            let values = step.output.element.read(bytes, model.quantisation(step));
            let kept: &mut [f32] = match step.layer.cmp(&Small::STEPS[LAST_FROZEN].layer) {
                Ordering::Less => &mut [],
                Ordering::Equal => &mut self.features,
                Ordering::Greater => &mut self.logits,
            };
            kept.iter_mut().zip(values).for_each(|(kept, value)| *kept = value);
            true
        });
    }

    fn corrected(&self, correction: &[f32]) -> [f32; CLASSES] {
        core::array::from_fn(|class| self.logits[class] + correction[class])
    }
}

/// A picture's class, as the answer that the corrected logits must give.
struct Label<'a>(&'a Seen, usize);

impl Answer<[f32; CLASSES]> for Label<'_> {
    fn loss(self, correction: &[f32], gradient: &mut [f32]) -> Result<f32, LearnError> {
        Answer::<[f32; CLASSES]>::loss(self.1, &self.0.corrected(correction), gradient)
    }
}

/// The last layer as it learns.
pub struct LastLayer {
    learner: Learner<Correction, Sgd>,
    samples: u32,
}

impl LastLayer {
    /// The layer as it was trained on the host.
    pub const UNCHANGED: Self =
        Self { learner: Learner::zeroed(Correction, Sgd { rate: 0.0 }), samples: 0 };

    /// Takes one step on a labelled picture, at a rate that falls from `first_rate`.
    pub fn learn(&mut self, seen: &Seen, class: usize, first_rate: f32) -> Result<f32, LearnError> {
        self.learner.optimiser.rate = first_rate / (1.0 + self.samples as f32 / HALVED_AFTER);
        self.samples = self.samples.saturating_add(1);
        self.learner.learn(&seen.features, Label(seen, class))
    }

    /// A picture's class: the first with the highest corrected logit.
    pub fn classify(&mut self, seen: &Seen) -> usize {
        let logits = seen.corrected(&self.learner.predict(&seen.features));
        (1..CLASSES).fold(0, |best, class| if logits[class] > logits[best] { class } else { best })
    }

    /// What has been learnt, to be stored or restored.
    pub fn bytes(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(self.learner.parameters_mut())
    }
}
