//! Compares a device's bytes with the host's, and finds where they first differ.

use std::fmt;

use motenet_core::file::Mote;
use motenet_core::meaning::Quantisation;
use motenet_core::plan::Tensor;
use serde::Serialize;

use crate::Result;
use crate::host::{self, Run};

/// The first value on which a device and the host disagree.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mismatch {
    /// The sample's index, from 0.
    pub sample: usize,
    /// The layer, counted from 1.
    pub layer: usize,
    /// Its type.
    pub name: &'static str,
    /// The value's index in that layer's output, from 0.
    pub element: usize,
    /// What the host has there.
    pub host: f32,
    /// What the device has, or under the native engine the portable kernels.
    pub device: f32,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sample, layer, name, element, host, device } = self;
        write!(f, "sample {sample}, layer {layer} ({name}), element {element}: ")?;
        write!(f, "the host has {host} and the device {device}")
    }
}

/// How many samples' outputs or logits differ from the host's, and where the first of them does.
/// `steps` gives what each step writes on the device, for one input.
pub fn compare(
    mote: &Mote,
    inputs: &[u8],
    device: &Run,
    steps: impl FnOnce(&[u8]) -> Result<Vec<Vec<u8>>>,
) -> Result<(usize, Option<Mismatch>)> {
    let plan = mote.plan();
    let host = host::run(mote, inputs);
    let results = |run, sample| -> [&[u8]; 2] {
        let run: &Run = run;
        [nth(&run.logits, &plan.logits, sample), nth(&run.outputs, &plan.output, sample)]
    };
    let samples = 0..inputs.len() / plan.input.bytes();
    let mut differing = samples.filter(|&sample| results(&host, sample) != results(device, sample));
    let Some(sample) = differing.next() else { return Ok((0, None)) };

    let input = nth(inputs, &plan.input, sample);
    let expected = host::steps(mote, input, false);
    let found = steps(input)?;
    let each_step = mote.steps().zip(expected.iter().zip(&found));
    let each_step = each_step.map(|(step, (host, device))| (step, &host[..], &device[..]));
    // A fault that a second run does not repeat can be placed only where it was first seen.
    let writers = [plan.logits, plan.output]
        .map(|tensor| mote.steps().filter(|step| step.output.range() == tensor.range()).last());
    let first_seen = writers.into_iter().zip(results(&host, sample)).zip(results(device, sample));
    let first_seen = first_seen.filter_map(|((step, host), device)| Some((step?, host, device)));
    let mismatch = each_step.chain(first_seen).find_map(|(step, host, device)| {
        let byte = host.iter().zip(device).position(|(host, device)| host != device)?;
        let element = byte / step.output.element.bytes();
        let value = |bytes| step.output.element.read(bytes, Quantisation::NONE).nth(element);
        let host = value(host)?;
        let device = value(device)?;
        Some(Mismatch { sample, layer: step.layer + 1, name: step.name(), element, host, device })
    });
    Ok((1 + differing.count(), mismatch))
}

fn nth<'a>(tensors: &'a [u8], tensor: &Tensor, index: usize) -> &'a [u8] {
    &tensors[index * tensor.bytes()..][..tensor.bytes()]
}
