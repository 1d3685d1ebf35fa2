//! Models that show what each kernel and each loop costs in a real build, for the native engine.

use motenet::import::Network;
use motenet::network::Interface;
use motenet_core::meaning::{Quantisation, Scaling, Source, Task, Treatment};
use motenet_core::model::*;
use motenet_core::ops::Form;
use motenet_sim::application::Raw;
use motenet_sim::qemu::{Device, Image};
use motenet_sim::{Board, Core, Firmware, Footprint, Isa, Pipeline};

use crate::random::Case;

/// The built-in recipes' models, with random weights.
pub fn built_in() -> [(&'static str, Case); 8] {
    use zoo::*;
    [
        ("linear", LINEAR),
        ("softmax", SOFTMAX),
        ("mlp", MLP),
        ("deep", DEEP),
        ("cnn", CNN),
        ("small", SMALL),
        ("nano", NANO),
        ("best", BEST),
    ]
    .map(|(name, model)| {
        let folded = model.layers.iter().copied().filter(|layer| layer.op != Op::BatchNorm);
        let case = Case::with_numbers(1, Model { layers: &Vec::from_iter(folded), ..model });
        (name, Application::PIXELS.around(case))
    })
}

/// For each kernel, a model that uses it alone, in steps that differ so that no constant folds.
pub fn one_for_each_kernel() -> Vec<Case> {
    let op = Layer::new;
    let activation = |activation| op(Op::Activation(activation)).unfused();
    let relu6 = relu6();
    let denses = [dense(37), relu6, dense(16), relu(), dense(9), dense(70), dense(3)];
    let convolutions = [
        conv(9, 3).same(),
        relu(),
        max_pool(2),
        conv(4, 2).dilation(2).same(),
        relu6,
        conv(16, 1),
        relu(),
        conv(8, 3).stride(2).same(),
        conv(2, 2),
    ];
    let packed =
        |format| convolutions.iter().chain(&denses).map(|layer| layer.weights(format)).collect();
    let doubling = op(Op::Depthwise { multiplier: 2, window: Window::new([2, 3]) });
    let plain = depthwise(3).same();
    let depthwises = [plain, relu6, doubling.dilation(2).same(), doubling.stride(2), plain, relu()];
    let pools = |pool: fn(usize) -> Layer| vec![pool(3).stride(1).same(), pool(2).same(), pool(3)];
    let means = [Some(Axis::Height), None, Some(Axis::Channels)].map(|axis| op(Op::Mean { axis }));
    let adds = [add(0), relu6, add(0), add(2)];
    let multiplies = [0, 0, 1].map(|with| op(Op::Multiply { with }));
    let softmaxes = [1.0, 0.5, 2.0, 1.0, 0.25].map(|beta| op(Op::Softmax { beta }));
    let copies = [
        op(Op::Constant { shape: INPUT }),
        op(Op::Concat { with: 0, axis: Axis::Channels }),
        op(Op::Pad { before: [1, 2, 0], after: [0, 1, 3] }),
    ];
    let conversions =
        [Element::F32, Element::U8, Element::F32, Element::I8].map(|to| op(Op::Convert { to }));

    let integer: [Vec<Layer>; _] = [
        denses.into(),
        convolutions.into(),
        packed(Format::Int4),
        packed(Format::Ternary),
        depthwises.into(),
        pools(max_pool),
        pools(average_pool),
        means.into(),
        adds.into(),
        multiplies.into(),
        vec![tanh(), sigmoid(), tanh(), sigmoid(), tanh()],
        softmaxes.into(),
        copies.into(),
        conversions.into(),
    ];
    let float: [Vec<Layer>; _] = [
        [&depthwises[..3], &convolutions, &denses].concat(),
        [&pools(max_pool)[..2], &pools(average_pool), &means].concat(),
        [&adds[..], &multiplies, &[activation(Activation::LeakyRelu(0.1))]].concat(),
        softmaxes.into(),
    ];
    let integer = integer.into_iter().map(|layers| probe(Format::Int8, &layers));
    let curves = Activation::ALL.iter().filter(|one| matches!(one.form(), Form::Curve(_)));
    let float = float.into_iter().chain(curves.map(|&curve| vec![activation(curve); 3]));
    let all = integer.chain(float.map(|layers| probe(Format::F32, &layers)));
    all.map(|case| Application::BARE.around(case)).collect()
}

/// What a model's interface makes its loop do.
#[derive(Clone, Copy)]
pub struct Application {
    pub raw: Option<Raw>,
    pub is_treated: bool,
    pub stride: Option<u32>,
    pub task: Task,
}

impl Application {
    /// The least: it writes the input tensor itself, and reads the class.
    pub const BARE: Self =
        Self { raw: None, is_treated: false, stride: None, task: Task::Classify };
    pub const PIXELS: Self = Self { raw: Some(Raw::U8), ..Self::BARE };

    /// One for each part that a loop can have.
    pub fn all() -> Vec<Self> {
        let fill = |raw| Self { raw: Some(raw), ..Self::BARE };
        let numbers = [fill(Raw::I16), fill(Raw::F32), Self { is_treated: true, ..fill(Raw::F32) }];
        let pushes = numbers.map(|fill| Self { stride: Some(3), ..fill });
        let others = [Self::PIXELS, fill(Raw::U16), Self { task: Task::Regress, ..Self::BARE }];
        [numbers, pushes, others].concat()
    }

    pub fn around(self, mut case: Case) -> Case {
        let plan = *case.network.graph().plan();
        let spanning = |low: f32, high: f32| Scaling {
            low,
            high,
            offset: (low + high) / 2.0,
            gain: 4.0 / (high - low),
        };
        let each = |scaling| vec![scaling; plan.input.shape.channels];
        let mut interface = Interface { output_rank: 3, ..Interface::new(self.task) };
        (interface.source, interface.input_scaling) = match self.raw {
            None => (Source::Values, Vec::new()),
            Some(Raw::U8) => (Source::Picture, vec![Scaling::PIXELS]),
            Some(Raw::U16) => (Source::Picture, vec![spanning(0.0, 65535.0)]),
            Some(Raw::I16) => (Source::Values, each(spanning(-900.0, 2100.0))),
            Some(Raw::F32) => (Source::Values, each(spanning(0.3, 9.1))),
        };
        interface.conventions.deep_pixels = self.raw == Some(Raw::U16);
        if let Some(stride) = self.stride {
            interface.source = Source::Recording { stride };
        }
        if self.is_treated {
            let kinds = [Treatment::LOGARITHM, Treatment::FILL, Treatment(0)].into_iter().cycle();
            interface.treatments = kinds.take(plan.input.shape.channels).collect();
        }
        if self.task == Task::Regress {
            interface.output_scaling = vec![spanning(1.0, 80.0); plan.output.shape.values()];
        }
        // As in a trained model, most pixels become the input without arithmetic.
        if let (Some(Raw::U8), Network::Integer(network), 1) =
            (self.raw, &mut case.network, case.seed % 2)
            && network.graph.storage(0).is_some()
            && plan.input.element == Element::I8
        {
            network.tensors[0] = Quantisation { scale: 1.0 / 255.0, zero_point: -128 };
        }
        Case { interface, ..case }
    }
}

const INPUT: Shape = Shape::image(9, 10, 3);

/// A model of these layers, with random weights.
pub fn probe(format: Format, layers: &[Layer]) -> Case {
    Case::with_numbers(1, Model::new(INPUT, layers).weights(format))
}

/// A board with this core, no limits to speak of, and a stand-in for its machine.
pub fn roomy_board(core: Core) -> Board {
    let board = Board::find("mps2-an386").expect("it is built in");
    Board { core, machine: None, ..board }
}

/// Such a board for each pipeline, with and without an FPU.
pub fn one_board_for_each_pipeline() -> Vec<Board> {
    let board = |(isa, pipeline): (Isa, Pipeline)| {
        let with = |core| Board {
            fpu: Some(isa.has_fpu()),
            pipeline: Some(pipeline),
            ..roomy_board(core)
        };
        Core::all().map(with).find(|board| board.isa() == isa).expect("a core has it")
    };
    Pipeline::all().into_iter().map(board).collect()
}

pub fn one_board_for_each_isa() -> Vec<Board> {
    let mut boards = one_board_for_each_pipeline();
    boards.dedup_by_key(|board| board.isa());
    boards
}

/// Runs a case's inputs in a real build. Gives the memory that it took, and its symbols.
pub fn measure(case: &Case, board: &Board, firmware: Firmware) -> (Footprint, Image) {
    let file = case.encode();
    let measured = Device::build(file.mote(), board, firmware).and_then(|device| {
        Ok((device.footprint(device.run(&case.inputs.concat())?.stack_bytes), device.image))
    });
    measured.unwrap_or_else(|error| panic!("{case} on {}: {error}", board.isa()))
}
