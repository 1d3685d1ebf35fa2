//! What an imported model's inputs and outputs mean, as far as its file shows or its user says.

use motenet_core::meaning::{Quantisation, Scaling, Source, Task};
use motenet_core::model::{Activation, Element, Layer, Op, Shape};

use super::{ImportOptions, Imported, Network};
use crate::data::names;
use crate::network::Interface;
use crate::{Error, Result};

/// The usual ways to scale inputs for training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Preset {
    /// The network takes raw values
    None,
    /// Pixels divided by 255, for 0 to 1
    Unit,
    /// Pixels divided by 127.5, less 1, for -1 to 1
    Signed,
}

impl Preset {
    pub(super) const ALL: [Self; 3] = [Self::None, Self::Unit, Self::Signed];

    pub fn scaling(self) -> Scaling {
        if self == Self::None { Scaling::IDENTITY } else { self.of_pixels(255.0) }
    }

    /// The scaling of pixels that run from 0 to `white`.
    pub(super) fn of_pixels(self, white: f32) -> Scaling {
        let (offset, divisor) = match self {
            Self::None => (0.0, 1.0),
            Self::Unit => (0.0, white),
            Self::Signed => (white / 2.0, white / 2.0),
        };
        Scaling { low: 0.0, high: white, offset, gain: 1.0 / divisor }
    }

    /// The preset that takes the 256 pixel values to the 256 integers of this quantisation.
    fn filling(quantisation: Quantisation) -> Option<Self> {
        Self::ALL.into_iter().find(|preset| {
            [(0.0, -128), (255.0, 127)].iter().all(|&(pixel, integer)| {
                let gap = preset.scaling().apply(pixel) - quantisation.real(integer);
                gap.abs() <= 0.75 * quantisation.scale
            })
        })
    }
}

impl Imported {
    pub(super) fn input(&self) -> Shape {
        self.network.graph().shapes()[0]
    }

    /// The picture that the input could be. Grey pictures often come without their last axis.
    pub(super) fn picture(&self) -> Option<Shape> {
        let first = self.network.graph().ops().find(|(_, op)| !matches!(op, Op::Convert { .. }));
        let as_signal = first.is_some_and(|(_, op)| op.window().is_some());
        match self.input() {
            shape @ Shape { height: 8.., width: 8.., channels: 1 | 3 } => Some(shape),
            Shape { height: 1, width: 1, channels: 784 } => Some(Shape::image(28, 28, 1)),
            Shape { height: 1, width: side @ 8.., channels } if channels == side && !as_signal => {
                Some(Shape::image(side, side, 1))
            }
            _ => None,
        }
    }

    /// The scaling of pixels that the input's quantisation shows beyond doubt.
    pub(super) fn evident_scaling(&self) -> Option<Preset> {
        let (Network::Integer(network), _) = (&self.network, self.picture()?) else { return None };
        let converts = |layer: &Layer| matches!(layer.op, Op::Convert { .. });
        let tensor = match network.graph.model().input_element {
            None | Some(Element::I8) => 0,
            Some(_) => network.graph.layers.iter().position(converts)? + 1,
        };
        Preset::filling(network.tensors[tensor])
    }

    /// The task, if the network's end leaves no choice. One output is a class only from a sigmoid.
    pub(super) fn certain_task(&self) -> Option<Task> {
        match (self.network.graph().last_op(), self.network.graph().output()) {
            (_, output) if output.positions() > 1 => Some(Task::Regress),
            (Some(Op::Activation(Activation::Sigmoid)), _) => None,
            (_, Shape { channels: 1, .. }) => Some(Task::Regress),
            (Some(Op::Softmax { .. }), _) => Some(Task::Classify),
            _ => None,
        }
    }

    /// Where the inputs come from: pictures, if they have a picture's shape and pixels' scaling.
    pub(super) fn source(&self, options: &ImportOptions) -> Source {
        let given = options.scaling.iter().any(|scaling| scaling.high == 255.0);
        let pixels = self.picture().is_some() && (given || self.evident_scaling().is_some());
        options.source.unwrap_or(if pixels { Source::Picture } else { Source::Values })
    }

    /// The interface that `options` describe. What they leave open is taken from the file if it is
    /// evident there, and otherwise stays empty.
    pub(super) fn interface(&self, options: &ImportOptions) -> Result<Interface> {
        let graph = self.network.graph();
        let [input, output] = [self.input(), graph.output()];
        let is_lone = output.values() == 1;
        let is_sigmoid = graph.last_op() == Some(Op::Activation(Activation::Sigmoid));
        if options.task == Some(Task::Classify) && is_lone && !is_sigmoid {
            return Err(Error::new("the model has one output, which is not a probability")
                .fix("end it with a sigmoid, or leave out `--task`"));
        }
        // Many classifiers end in logits, and few other models reduce a picture to a few values.
        let reduces = self.picture().is_some() && output.values() < input.values();
        let labels = options.labels.clone();
        let classifies = if labels.is_empty() { is_lone || reduces } else { labels.len() > 1 };
        let likely = if classifies { Task::Classify } else { Task::Regress };
        let mut input_scaling = options.scaling.clone();
        if input_scaling.is_empty() {
            input_scaling.extend(self.evident_scaling().map(|preset| preset.of_pixels(255.0)));
        }
        let interface = Interface {
            task: options.task.or(self.certain_task()).unwrap_or(likely),
            source: self.source(options),
            labels,
            columns: options.columns.clone(),
            input_scaling,
            output_scaling: match options.output_scaling[..] {
                [shared] => vec![shared; output.values()],
                _ => options.output_scaling.clone(),
            },
            output_rank: self.output_rank,
            ..Interface::new(likely)
        };
        check(&interface, input, output)?;
        Ok(interface)
    }
}

fn check(interface: &Interface, input: Shape, output: Shape) -> Result<()> {
    let Interface { labels, columns, input_scaling, output_scaling, .. } = interface;
    let (outputs, channels) = (interface.answers(output.values()), input.channels);
    let mut sorted: Vec<_> = labels.iter().collect();
    sorted.sort();
    let cause = if ![0, outputs].contains(&labels.len()) {
        format!("the model needs {outputs} labels, but {} were given", labels.len())
    } else if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
        format!("the label `{}` is given twice", names::shown(pair[0]))
    } else if ![0, channels].contains(&columns.len()) {
        format!("the input has {channels} channels, but {} columns were named", columns.len())
    } else if ![0, 1, channels].contains(&input_scaling.len()) {
        let given = input_scaling.len();
        format!("the input has {channels} channels, but {given} scalings were given")
    } else if !output_scaling.is_empty() && interface.task == Task::Classify {
        "the outputs are classes, which have no mean or std".into()
    } else if ![0, outputs].contains(&output_scaling.len()) {
        format!("the model has {outputs} outputs, but {} scalings were given", output_scaling.len())
    } else if interface.source.is_picture() && ![1, 3].contains(&channels) {
        format!("the input is {input}, which is not a grey or colour picture")
    } else {
        return Ok(());
    };
    Err(Error::new(cause))
}
