//! Models that show what each kernel costs in a real build, for the native engine's bounds.

use motenet_core::model::*;
use motenet_core::ops::Form;
use motenet_sim::qemu::{Device, Image};
use motenet_sim::{Board, Core, Firmware, Footprint};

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
        (name, Case::with_numbers(1, Model { layers: &Vec::from_iter(folded), ..model }))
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
    integer.chain(float.map(|layers| probe(Format::F32, &layers))).collect()
}

const INPUT: Shape = Shape::image(9, 10, 3);

/// A model of these layers, with random weights.
pub fn probe(format: Format, layers: &[Layer]) -> Case {
    Case::with_numbers(1, Model::new(INPUT, layers).weights(format))
}

/// A built-in board with this core, and room for any probe.
pub fn roomy_board(core: Core) -> Board {
    let board = Board::all().into_iter().rfind(|board| board.core == core);
    Board { machine: None, ..board.expect("each core has a board") }
}

/// Runs a case's inputs in a real build. Gives the memory that it took, and its symbols.
pub fn measure(case: &Case, core: Core, firmware: Firmware) -> (Footprint, Image) {
    let file = case.encode();
    let measured = Device::build(file.mote(), &roomy_board(core), firmware).and_then(|device| {
        Ok((device.footprint(device.run(&case.inputs.concat())?.stack_bytes), device.image))
    });
    measured.unwrap_or_else(|error| panic!("{case} on {core}: {error}"))
}
