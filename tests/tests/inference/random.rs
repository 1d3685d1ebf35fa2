//! Random models against the reference interpreter.

use motenet::import::{Network, remove_dead_channels};
use motenet_tests::random::{cases, large_cases};

#[test]
fn the_host_matches_the_reference() {
    for case in cases(1500).chain(large_cases()) {
        let model = case.encode();
        case.check("host", &model.run(&case.inputs.concat()).outputs);
        let portable = model.map(case.inputs.len(), |index, session| {
            session.input().copy_from_slice(&case.inputs[index]);
            session.run_portable();
            session.output().to_vec()
        });
        case.check("portable kernels", &portable.concat());
    }
}

#[test]
fn removing_dead_channels_changes_no_byte() {
    let mut pruned_models = 0;
    for case in cases(1500) {
        let mut pruned = case.clone();
        if let Network::Integer(network) = &mut pruned.network
            && remove_dead_channels(network).unwrap() > 0
        {
            case.check("pruned", &pruned.encode().run(&case.inputs.concat()).outputs);
            pruned_models += 1;
        }
    }
    assert!(pruned_models >= 100 || std::env::var_os("MOTENET_RANDOM_MODELS").is_some());
}
