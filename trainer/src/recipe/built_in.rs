//! The recipes that need no file. The first five keep the settings of TensorFlow's classic tutorials.

use motenet_core::model::zoo;

use super::Recipe;
use crate::data;
use crate::train::{Augment, Init, Optimizer, Schedule, Settings};

pub const BUILT_IN: [&str; 8] =
    ["linear", "softmax", "mlp", "deep", "cnn", "small", "nano", "best"];

impl Recipe {
    /// One of [`BUILT_IN`].
    pub fn built_in(name: &str) -> Option<Self> {
        use Init::{Constant, He, Normal, Truncated, Uniform, Zeros};
        use Optimizer::{Adam, AdamW, Sgd};

        let steps = |steps| Settings { steps: Some(steps), ..Settings::default() };
        let epochs = |epochs| Settings { epochs: Some(epochs), ..Settings::default() };
        #[rustfmt::skip]
        let (model, init, bias_init, optimizer, learning_rate, batch, length) = match name {
            "linear"  => (zoo::LINEAR,  Uniform([-10.0, 1.0]), Zeros,         Sgd,   0.5,    100, steps(201)),
            "softmax" => (zoo::SOFTMAX, Zeros,                 Zeros,         Sgd,   0.5,    100, steps(1000)),
            "mlp"     => (zoo::MLP,     Truncated(0.1),        Zeros,         Sgd,   0.5,    100, steps(1302)),
            "deep"    => (zoo::DEEP,    Normal(1.0),           Normal(1.0),   Adam,  0.001,  100, epochs(10)),
            "cnn"     => (zoo::CNN,     Truncated(0.1),        Constant(0.1), Adam,  0.0001, 50,  steps(1101)),
            "small"   => (zoo::SMALL,   He,                    Zeros,         Adam,  0.005,  128, steps(860)),
            "nano"    => (zoo::NANO,    He,                    Zeros,         AdamW, 0.03,   256, nano()),
            "best"    => (zoo::BEST,    He,                    Zeros,         AdamW, 0.015,  128, best()),
            _ => return None,
        };
        let path = if name == "linear" { data::line::NAME } else { "mnist" };
        let train = Settings { init, bias_init, optimizer, learning_rate, batch, ..length };
        Some(Self::new(name, data::Schema::new(path), model, train))
    }
}

fn nano() -> Settings {
    let augment =
        Augment { shift: 1.2, rotate: 10.0, scale: 0.1, elastic: 0.8, ..Augment::default() };
    let schedule = Schedule::OneCycle;
    Settings { epochs: Some(150), schedule, weight_decay: 0.01, augment, ..Settings::default() }
}

/// A larger model needs stronger augmentation, or it overfits.
fn best() -> Settings {
    let augment = Augment {
        shift: 1.8,
        rotate: 12.0,
        scale: 0.12,
        shear: 0.1,
        elastic: 1.4,
        tone: 1.5,
        ..Augment::default()
    };
    Settings { epochs: Some(200), weight_decay: 0.05, label_smoothing: 0.03, augment, ..nano() }
}
