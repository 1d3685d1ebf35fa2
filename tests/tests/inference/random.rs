//! Random models against the reference interpreter.

use motenet::import::{Network, remove_dead_channels};
use motenet_core::plan::Kernels;
use motenet_tests::Tolerance;
use motenet_tests::random::{Case, cases, large_cases};

/// The outputs of the host's SIMD kernels, once the portable ones have given the same bytes.
fn on_the_host(case: &Case) -> Vec<u8> {
    let model = case.encode();
    let portable = model.map(case.inputs.len(), |index, session| {
        session.input().copy_from_slice(&case.inputs[index]);
        session.run_portable_while(|_, _| true);
        session.output().to_vec()
    });
    let outputs = model.run(&case.inputs.concat()).outputs;
    Tolerance::Exact.check(format_args!("portable kernels, {case}"), &portable.concat(), &outputs);
    outputs
}

#[test]
fn the_host_matches_the_reference() {
    cases(1500).chain(large_cases()).for_each(|case| case.check("host", &on_the_host(&case)));
}

#[test]
fn sums_that_wrap_do_so_alike_in_both_of_the_hosts_kernels() {
    cases(300).for_each(|case| _ = on_the_host(&case.overflowing()));
}

#[test]
fn the_models_have_every_kernel() {
    let kernels = (0..1000).map(|seed| Case::new(seed).encode().mote().plan().kernels.0);
    assert_eq!(kernels.fold(0, |all, some| all | some), Kernels::ALL.0);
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
