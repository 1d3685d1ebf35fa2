//! Random layers, on shapes around the sizes at which kernels switch to another loop.

use fastrand::Rng;
use motenet::network::Graph;
use motenet_core::model::*;

/// Small enough for the loader on a board with 16 KB of RAM.
const MAX_TENSOR_BYTES: usize = 2400;
const MAX_WEIGHT_BYTES: usize = 12_000;

const AXES: [Axis; 3] = [Axis::Height, Axis::Width, Axis::Channels];
const CLAMPS: [Activation; 4] =
    [Activation::Relu, Activation::Relu, Activation::Relu6, Activation::Relu1];

pub fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

struct Draft<'a> {
    rng: &'a mut Rng,
    format: Format,
    layers: Vec<Layer>,
    shapes: Vec<Shape>,
}

pub fn random(rng: &mut Rng, format: Format) -> Graph {
    let input = loop {
        let shape = match rng.u8(..6) {
            0 => Shape::vector(rng.usize(1..400)),
            1 => Shape::signal(rng.usize(1..50), channels(rng)),
            2 => Shape::image(rng.usize(4..20), rng.usize(4..20), pick(rng, &[1, 1, 3])),
            _ => Shape::image(rng.usize(1..12), rng.usize(1..12), channels(rng)),
        };
        let values = shape.values();
        if values * 4 <= MAX_TENSOR_BYTES || format != Format::F32 && values < 1200 {
            break shape;
        }
    };
    let mut draft = Draft { rng, format, layers: Vec::new(), shapes: vec![input] };
    let input_element = draft.foreign_element();
    if input_element.is_some() {
        draft.push(Layer::new(Op::Convert { to: Element::I8 }));
    }
    // Short models matter most: a later layer can hide an earlier one's fault.
    for _ in 0..pick(draft.rng, &[1, 1, 1, 2, 2, 3, 4, 6]) {
        while !draft.try_block() {}
    }
    if let Some(to) = draft.foreign_element() {
        draft.push(Layer::new(Op::Convert { to }));
    }
    Graph::new(Model { input, input_element, format, layers: &draft.layers }).expect("it works")
}

fn channels(rng: &mut Rng) -> usize {
    match rng.u8(..8) {
        0..4 => rng.usize(1..=9),
        4..7 => pick(rng, &[4, 8, 12, 16, 24, 32, 64]),
        _ => rng.usize(10..70),
    }
}

impl Draft<'_> {
    fn shape(&self) -> Shape {
        self.shapes[self.layers.len()]
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }

    fn foreign_element(&mut self) -> Option<Element> {
        let fits = self.format != Format::F32 && self.shape().values() * 4 <= MAX_TENSOR_BYTES;
        (fits && self.one_in(8)).then(|| pick(self.rng, &[Element::U8, Element::F32]))
    }

    /// Adds a layer, unless it is impossible or too large.
    fn push(&mut self, layer: Layer) -> Option<()> {
        let input = self.shapes[layer.input.unwrap_or(self.layers.len())];
        let other = layer.op.with().map_or(input, |with| self.shapes[with]);
        let signature = layer.op.signature(input, other).ok()?;
        let bytes = self.format.element().bytes();
        let small = signature.output.values() * bytes <= MAX_TENSOR_BYTES
            && signature.matrices().iter().all(|one| one.weights() * bytes <= MAX_WEIGHT_BYTES);
        small.then(|| {
            self.layers.push(layer);
            self.shapes.push(signature.output);
        })
    }

    fn op(&mut self, op: Op) -> Option<()> {
        self.push(Layer::new(op))
    }

    fn try_block(&mut self) -> bool {
        let length = self.layers.len();
        let added = self.block().is_some();
        if !added {
            self.layers.truncate(length);
            self.shapes.truncate(length + 1);
        }
        added
    }

    fn block(&mut self) -> Option<()> {
        let (shape, filters) = (self.shape(), channels(self.rng));
        let (window, axis) = (self.window(true), pick(self.rng, &AXES));
        let multiplier = pick(self.rng, &[1, 1, 1, 1, 2, 3, 8]);
        let slope = pick(self.rng, &[0.01, 0.2, 1.5]);
        match self.rng.u8(..30) {
            0..7 => self.weighted(Op::Conv { filters, window }),
            7..9 => self.weighted(conv(filters, 1).op),
            9..13 => self.weighted(Op::Depthwise { multiplier, window }),
            13..16 => self.weighted(Op::Dense { units: filters }),
            16..18 => self.pool(),
            18 => self.op(Op::Mean { axis: Some(axis).filter(|_| filters % 2 == 0) }),
            19..22 => self.residual(),
            22 => self.broadcast(),
            23 => {
                let with = self.layers.len();
                match axis {
                    Axis::Channels => self.op(conv(filters, 1).op)?,
                    _ => self.op(Op::Constant { shape: shape.resized(axis, multiplier) })?,
                }
                self.op(Op::Concat { with, axis })
            }
            24 => {
                let [before, after] = [(); 2].map(|()| [(); 3].map(|()| self.rng.usize(..3)));
                self.op(Op::Pad { before, after })
            }
            25 => {
                self.op(Op::Dropout { rate: 0.5 })?;
                let shape = Shape::image(shape.channels, shape.height, shape.width);
                self.op(Op::Reshape { shape })
            }
            26 if self.format != Format::F32 && self.one_in(3) => self.op(Op::Lookup),
            26 => self.push(Layer::new(Op::BatchNorm).unfused()),
            27 => {
                let beta = pick(self.rng, &[1.0, 1.0, 0.5]);
                // TensorFlow Lite Micro's softmax overflows on a sum of 512 or more.
                self.op(Op::Softmax { beta }).filter(|()| shape.channels < 500)
            }
            _ => {
                let activation = match pick(self.rng, Activation::ALL) {
                    Activation::LeakyRelu(_) => Activation::LeakyRelu(slope),
                    activation => activation,
                };
                self.push(Layer::new(Op::Activation(activation)).unfused())
            }
        }
    }

    fn window(&mut self, convolution: bool) -> Window {
        let square = !self.one_in(3);
        let mut pair = |options: &[usize]| {
            let first = pick(self.rng, options);
            [first, if square { first } else { pick(self.rng, options) }]
        };
        let (mut size, stride) = (pair(&[1, 2, 3, 3, 3, 4, 5, 7]), pair(&[1, 1, 1, 2, 2, 3]));
        let dilation = if convolution { pair(&[1, 1, 1, 1, 1, 2, 3]) } else { [1, 1] };
        let explicit = Padding::Explicit { before: pair(&[0, 1, 2, 4]), after: pair(&[0, 1, 3]) };
        let paddings = [Padding::Valid, Padding::Valid, Padding::Same, Padding::Same, explicit];
        let padding = pick(self.rng, &paddings[..if convolution { 5 } else { 4 }]);
        if self.shape().height == 1 && !self.one_in(8) {
            size[0] = 1;
        }
        Window { size, stride, dilation, padding }
    }

    /// A layer with weights, and what the planner likes to fuse with it.
    fn weighted(&mut self, op: Op) -> Option<()> {
        let format = pick(self.rng, &[Format::Int8, Format::Int4, Format::Ternary]);
        let format = self.one_in(8).then_some(format);
        self.push(Layer { format, ..Layer::new(op) })?;
        if self.format == Format::F32 && self.one_in(3) {
            self.op(Op::BatchNorm)?;
        }
        self.maybe_clamp()?;
        if self.shape().positions() > 1 && self.one_in(3) {
            self.pool()?;
        }
        Some(())
    }

    fn maybe_clamp(&mut self) -> Option<()> {
        let clamp = pick(self.rng, &CLAMPS);
        if self.rng.bool() { self.op(Op::Activation(clamp)) } else { Some(()) }
    }

    fn pool(&mut self) -> Option<()> {
        let size = [self.shape().height.min(2), self.rng.usize(2..4)];
        let tiled = Window { stride: size, ..Window::new(size) };
        let window = if self.rng.bool() { tiled } else { self.window(false) };
        let op = if self.one_in(3) { Op::AveragePool { window } } else { Op::MaxPool { window } };
        self.op(op)?;
        if self.one_in(3) { self.maybe_clamp() } else { Some(()) }
    }

    /// A branch that keeps its shape, joined to its start or to a second branch.
    fn residual(&mut self) -> Option<()> {
        let (mut with, filters) = (self.layers.len(), self.shape().channels);
        let window = Window { stride: [1, 1], padding: Padding::Same, ..self.window(true) };
        let branches = [Op::Conv { filters, window }, Op::Depthwise { multiplier: 1, window }];
        for _ in 0..self.rng.u8(..3) {
            let op = pick(self.rng, &branches);
            self.op(op)?;
            self.maybe_clamp()?;
        }
        if self.one_in(3) {
            let start = std::mem::replace(&mut with, self.layers.len());
            self.push(conv(filters, 1).reading(start))?;
        }
        self.join(with)
    }

    /// Joins a tensor with its own mean, or with a constant that repeats along some axes.
    fn broadcast(&mut self) -> Option<()> {
        let (with, mut shape) = (self.layers.len(), self.shape());
        for axis in AXES {
            shape = if self.rng.bool() { shape.resized(axis, 1) } else { shape };
        }
        let constant = Op::Constant { shape };
        let op = pick(self.rng, &[constant, constant, Op::Mean { axis: None }]);
        self.op(op)?;
        self.join(with)
    }

    fn join(&mut self, with: usize) -> Option<()> {
        let last = self.layers.len();
        let (source, with) = pick(self.rng, &[(last, with), (with, last)]);
        let op = if self.one_in(3) { Op::Multiply { with } } else { Op::Add { with } };
        self.push(Layer::new(op).reading(source))?;
        self.maybe_clamp()
    }
}
