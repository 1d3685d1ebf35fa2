//! The planner's promises about the arena.

use motenet::network::Graph;
use motenet_core::model::{Model, Shape, conv, dense, max_pool, relu, zoo};
use motenet_core::ops::{Conv, StepKind};
use motenet_core::plan::{Step, Tensor};
use motenet_tests::random::cases;

/// Marks each arena byte with the tensor last written there. Every read must find its own.
#[test]
fn live_buffers_never_overlap() {
    for case in cases(1500) {
        let graph = case.network.graph();
        let model = graph.model();
        let plan = graph.plan();
        let mut owners = vec![None; plan.arena_bytes];
        let holds = |owners: &[Option<usize>], place: &Tensor, tensor| {
            let is_its_own = |&owner: &Option<usize>| owner == Some(graph.origin(tensor));
            assert!(owners[place.range()].iter().all(is_its_own), "seed {}", case.seed);
        };
        owners[plan.input.range()].fill(Some(0));
        for step in graph.steps() {
            let scratch = step.scratch..step.scratch + step.needs().scratch_bytes();
            owners[scratch.clone()].fill(None);
            if step.input.offset != step.output.offset || !step.needs().in_place {
                owners[step.output.range()].fill(None);
            }
            if step.needs().reads_input {
                holds(&owners, &step.input, model.source(step.layer));
            }
            if let Some((other, tensor)) = step.other().zip(model.layers[step.layer].op.with()) {
                holds(&owners, &other, tensor);
            }
            owners[step.output.range()].fill(Some(step.last_layer + 1));
            assert!(owners[scratch].iter().all(Option::is_none));
        }
        holds(&owners, &plan.output, model.layers.len());
        let softmax = graph.steps().iter().rfind(|step| matches!(step.kind, StepKind::Softmax(_)));
        if let Some(softmax) = softmax.filter(|_| plan.logits != plan.output) {
            holds(&owners, &plan.logits, model.source(softmax.layer));
        }
    }
}

#[test]
fn a_chain_needs_no_more_than_its_largest_step() {
    for model in [zoo::SOFTMAX, zoo::MLP, zoo::DEEP, zoo::CNN, zoo::SMALL] {
        let graph = Graph::new(model).unwrap();
        let words = |tensor: Tensor| tensor.bytes().next_multiple_of(4);
        let needs =
            |step: &Step| words(step.input) + words(step.output) + step.needs().scratch_bytes();
        assert_eq!(Some(graph.plan().arena_bytes), graph.steps().iter().map(needs).max());
    }
}

#[test]
fn norms_activations_and_pools_fuse_into_the_layer_before() {
    let names =
        |model| Vec::from_iter(Graph::new(model).unwrap().steps().iter().map(|step| step.name()));
    assert_eq!(names(zoo::CNN), ["conv+max_pool", "conv+max_pool", "dense", "dense"]);
    assert_eq!(names(zoo::SMALL), ["conv", "conv", "conv", "dense"]);
}

#[test]
fn a_wide_window_gives_up_batching_only_where_it_would_grow_the_arena() {
    let batched = |layers: &[_]| {
        let graph = Graph::new(Model::new(Shape::image(6, 6, 64), layers)).unwrap();
        matches!(graph.steps()[0].kind, StepKind::Conv(Conv { batched: true, .. }))
    };
    assert!(!batched(&[conv(8, 3)]));
    assert!(batched(&[conv(8, 3), conv(1024, 1)]));
}

#[test]
fn a_model_that_cannot_work_is_refused_in_a_sentence() {
    let refusal =
        |layers: &[_]| Graph::new(Model::new(Shape::image(8, 8, 1), layers)).unwrap_err().1.message;
    let too_small = "layer 2 (conv) has a 5x5 window, but its input is only 4x4";
    assert_eq!(refusal(&[max_pool(2), conv(4, 5)]), too_small);
    let too_early = "layer 1 (relu) reads layer 3, which does not come before it";
    assert_eq!(refusal(&[relu().reading(3)]), too_early);
    assert_eq!(refusal(&[dense(0)]), "layer 1 (dense) has a size, stride or dilation of 0");
    assert!(refusal(&[dense(1_000_000_000)]).contains("passes the limit"));
}
