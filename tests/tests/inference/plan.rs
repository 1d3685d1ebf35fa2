//! The planner's promises about the arena.

use motenet::network::Architecture;
use motenet_core::model::{Model, Op, Shape, conv, dense, max_pool, relu, zoo};
use motenet_core::plan::{Tensor, Work};
use motenet_tests::random::cases;

/// The layer whose values a tensor holds, looking through those that only rename them.
fn origin(model: &Model, mut tensor: usize) -> usize {
    while tensor > 0
        && matches!(model.layers[tensor - 1].op, Op::Reshape { .. } | Op::Dropout { .. })
    {
        tensor = model.source(tensor - 1);
    }
    tensor
}

/// Marks each arena byte with the tensor last written there. Every read must find its own.
#[test]
fn live_buffers_never_overlap() {
    for case in cases(1500) {
        let architecture = case.network.architecture();
        let (model, (plan, steps)) = (architecture.model(), architecture.plan().unwrap());
        let mut owners = vec![None; plan.arena_bytes];
        let holds = |owners: &[Option<usize>], place: &Tensor, tensor| {
            let expected = Some(origin(&model, tensor));
            assert!(
                owners[place.range()].iter().all(|&owner| owner == expected),
                "seed {}",
                case.seed
            );
        };
        owners[plan.input.range()].fill(Some(0));
        for step in &steps {
            owners[step.scratch..][..step.scratch_bytes()].fill(None);
            if step.input.offset != step.output.offset || !step.works_in_place() {
                owners[step.output.range()].fill(None);
            }
            if step.work != Work::Constant {
                holds(&owners, &step.input, model.source(step.layer));
            }
            if let (Some(other), Some(tensor)) = (step.other(), model.layers[step.layer].op.with())
            {
                holds(&owners, other, tensor);
            }
            owners[step.output.range()].fill(Some(step.last_layer + 1));
            assert!(owners[step.scratch..][..step.scratch_bytes()].iter().all(Option::is_none));
        }
        holds(&owners, &plan.output, model.layers.len());
        let softmax = steps.iter().rfind(|step| step.work == Work::Softmax);
        if let Some(softmax) = softmax.filter(|_| plan.logits != plan.output) {
            holds(&owners, &plan.logits, model.source(softmax.layer));
        }
    }
}

#[test]
fn a_chain_needs_no_more_than_its_largest_step() {
    for model in [zoo::SOFTMAX, zoo::MLP, zoo::DEEP, zoo::CNN, zoo::SMALL] {
        let (plan, steps) = Architecture::from(model).plan().unwrap();
        let words = |tensor: Tensor| tensor.bytes().next_multiple_of(4);
        let needs =
            steps.iter().map(|step| words(step.input) + words(step.output) + step.scratch_bytes());
        assert_eq!(Some(plan.arena_bytes), needs.max());
    }
}

#[test]
fn norms_activations_and_pools_fuse_into_the_layer_before() {
    let names = |model| {
        Architecture::from(model)
            .plan()
            .unwrap()
            .1
            .iter()
            .map(|step| step.name())
            .collect::<Vec<_>>()
    };
    assert_eq!(names(zoo::CNN), ["conv+max_pool", "conv+max_pool", "dense", "dense"]);
    assert_eq!(names(zoo::SMALL), ["conv", "conv", "conv", "dense"]);
}

#[test]
fn a_wide_window_gives_up_batching_only_where_it_would_grow_the_arena() {
    let batched = |layers: &[_]| {
        let (_, steps) =
            Architecture::from(Model::new(Shape::image(6, 6, 64), layers)).plan().unwrap();
        matches!(steps[0].work, Work::Conv { batched: true, .. })
    };
    assert!(!batched(&[conv(8, 3)]));
    assert!(batched(&[conv(8, 3), conv(1024, 1)]));
}

#[test]
fn a_model_that_cannot_work_is_refused_in_a_sentence() {
    let refusal = |layers: &[_]| {
        Architecture::from(Model::new(Shape::image(8, 8, 1), layers)).plan().unwrap_err().message
    };
    assert_eq!(
        refusal(&[max_pool(2), conv(4, 5)]),
        "layer 2 (conv) has a 5x5 window, but its input is only 4x4"
    );
    assert_eq!(
        refusal(&[relu().reading(3)]),
        "layer 1 (relu) reads layer 3, which does not come before it"
    );
    assert_eq!(refusal(&[dense(0)]), "layer 1 (dense) has a size, stride or dilation of 0");
    assert!(refusal(&[dense(1_000_000_000)]).contains("passes the limit"));
}
