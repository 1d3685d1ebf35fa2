//! Seeded random models: every operation, on odd shapes and awkward numbers.

mod architecture;
mod numbers;

use fastrand::Rng;
use motenet::import::Network;
use motenet::network::{Graph, Interface, ModelFile};
use motenet_core::meaning::Task;
use motenet_core::model::*;

use crate::Tolerance;
use crate::reference::{self, floats};

/// A random network, and inputs for it.
#[derive(Clone)]
pub struct Case {
    pub seed: u64,
    /// One seed in eight gives a float network.
    pub network: Network,
    /// The model's own input tensors: noise, sparse values and the extremes.
    pub inputs: Vec<Vec<u8>>,
    pub interface: Interface,
}

/// The cases that a test should try: seeds `0..count`, unless `MOTENET_RANDOM_MODELS` gives another
/// count, or a range such as `17..18`.
pub fn cases(count: u64) -> impl Iterator<Item = Case> {
    let setting = std::env::var("MOTENET_RANDOM_MODELS").unwrap_or(count.to_string());
    let (start, end) = setting.split_once("..").unwrap_or(("0", &setting));
    let [start, end] = [start, end].map(|seed| seed.parse().expect("a count or a range of seeds"));
    (start..end).map(Case::new)
}

/// Cases that are larger than the random ones in some way that a kernel treats apart: windows too
/// wide to batch, sums long enough to fill packed weights' halfwords, and several chunks of outputs.
pub fn large_cases() -> impl Iterator<Item = Case> {
    const LAYERS: [&[Layer]; 3] = [
        &[conv(11, 3).same(), relu(), max_pool(2), conv(3, 2)],
        &[dense(7), relu(), dense(139), dense(5)],
        &[depthwise(3).same(), conv(70, 1), depthwise(5).same(), average_pool(5)],
    ];
    let models = [Format::Int8, Format::Int4, Format::Ternary].into_iter().flat_map(|format| {
        LAYERS.map(|layers| Model::new(Shape::image(5, 6, 61), layers).weights(format))
    });
    models.zip(0..).map(|(model, seed)| Case::with_numbers(seed, model))
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let format = match seed % 8 {
            7 => Format::F32,
            6 => Format::Ternary,
            5 => Format::Int4,
            _ => Format::Int8,
        };
        Self::with_numbers(seed, architecture::random(&mut rng, format).model())
    }

    /// Random weights and inputs for an architecture.
    pub fn with_numbers(seed: u64, model: Model) -> Self {
        let graph = Graph::new(model).expect("the model works");
        let mut rng = Rng::with_seed(!seed);
        let element = graph.plan().input.element;
        let values = model.input.values();
        let (network, background) = match model.format {
            Format::F32 => (Network::Float(numbers::floats(&mut rng, graph)), 0),
            _ => {
                let network = numbers::integers(&mut rng, graph);
                let zero_point = network.tensors[0].zero_point;
                (Network::Integer(network), zero_point as i8)
            }
        };
        let mut input = |value: &dyn Fn(&mut Rng) -> i8| -> Vec<u8> {
            let values = (0..values).map(|_| value(&mut rng));
            match element {
                Element::F32 => values.flat_map(|x| (f32::from(x) / 48.0).to_le_bytes()).collect(),
                _ => values.map(|x| x as u8).collect(),
            }
        };
        let inputs = vec![
            input(&|rng| rng.i8(..)),
            input(&|rng| if rng.u8(..8) == 0 { rng.i8(..) } else { background }),
            input(&|rng| if rng.bool() { i8::MIN } else { i8::MAX }),
            input(&|_| i8::MIN),
            input(&|_| i8::MAX),
        ];
        let interface = Interface { output_rank: 3, ..Interface::new(Task::Regress) };
        Self { seed, network, inputs, interface }
    }

    /// The same case with biases so large that sums wrap, which no trained or imported model has.
    pub fn overflowing(mut self) -> Self {
        if let Network::Integer(network) = &mut self.network {
            let biases = network.layers.iter_mut().flatten().flat_map(|one| &mut one.biases);
            biases.for_each(|bias| *bias = bias.wrapping_add(i32::MIN));
        }
        self
    }

    pub fn encode(&self) -> ModelFile {
        self.network.encode(&self.interface).unwrap_or_else(|error| panic!("{self}: {error}"))
    }

    /// Checks the outputs of all the inputs, back to back, against the reference interpreter's.
    /// Integers must be equal, and floats close.
    pub fn check(&self, engine: &str, outputs: &[u8]) {
        let run = |input: &Vec<u8>| reference::run(&self.network, input);
        let expected: Vec<u8> = self.inputs.iter().flat_map(run).collect();
        let tolerance = match self.network {
            Network::Integer(_) => Tolerance::Exact,
            Network::Float(_) => {
                let largest = floats(&expected).iter().fold(1f32, |most, x| most.max(x.abs()));
                Tolerance::Floats(1e-4 * largest)
            }
        };
        tolerance.check(format_args!("{engine}, {self}"), outputs, &expected);
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { seed, network, .. } = self;
        let model = network.graph().model();
        writeln!(f, "MOTENET_RANDOM_MODELS={seed}..{}, input {:?}", seed + 1, model.input)?;
        for (index, layer) in model.layers.iter().enumerate() {
            let format = network.graph().storage(index);
            writeln!(f, "  {}: {:?} of {}, {format:?}", index + 1, layer.op, model.source(index))?;
        }
        Ok(())
    }
}
