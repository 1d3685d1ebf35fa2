//! One step of a plan.

use serde::Deserialize;

use crate::kernel::{Build, Call, Needs, Reader, Tensor};
use crate::numbers::{Channel, Format, Head, word_aligned};
use crate::ops::StepKind;

/// One call of a kernel: a layer, and any that were fused into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(slim), derive(serde::Serialize))]
pub struct Step {
    #[doc(hidden)]
    pub kind: StepKind,
    /// What it reads.
    pub input: Tensor,
    /// What it writes.
    pub output: Tensor,
    /// Where its scratch starts in the arena.
    pub scratch: usize,
    /// Where its parameters start among the file's.
    pub parameters: usize,
    /// The index of the layer that it computes, and whose weights it holds.
    pub layer: usize,
    /// The index of the last layer fused into it, whose output it writes.
    pub last_layer: usize,
    /// The arena bytes in use while it runs.
    pub live_bytes: usize,
}

impl Step {
    /// What to call it in tables and messages.
    #[cfg(not(slim))]
    pub const fn name(&self) -> &'static str {
        self.needs().name
    }

    /// Multiply-accumulates, counting padding and zeros.
    #[cfg(not(slim))]
    pub const fn macs(&self) -> u64 {
        let Needs { format, terms, .. } = self.needs();
        if format.is_some() { terms as u64 * self.output.values() as u64 } else { 0 }
    }

    #[doc(hidden)]
    #[inline(always)]
    pub const fn needs(&self) -> Needs {
        self.kind.needs(&self.input, &self.output)
    }

    /// The second tensor that it reads, if it has one.
    #[doc(hidden)]
    pub const fn other(&self) -> Option<Tensor> {
        let mut kind = self.kind;
        kind.other_mut().copied()
    }

    /// Reads a step from the start of `bytes`, and leaves the rest.
    pub(crate) fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let mut from = postcard::Deserializer::from_bytes(bytes);
        let kind = StepKind::decode(&mut from)?;
        let [input, output] = Deserialize::deserialize(&mut from).ok()?;
        let [scratch, parameters, layer, last_layer, live_bytes] =
            Deserialize::deserialize(&mut from).ok()?;
        *bytes = from.finalize().ok()?;
        Some(Self { kind, input, output, scratch, parameters, layer, last_layer, live_bytes })
    }

    /// Whether its output and scratch overlap neither each other nor what it reads.
    pub(super) const fn writes_apart(&self, needs: &Needs) -> bool {
        let Self { input, output, scratch, .. } = self;
        let in_place =
            needs.in_place && input.offset == output.offset && input.bytes() == output.bytes();
        let input_is_safe = !needs.reads_input
            || (in_place || apart(input, output.offset, output.bytes()))
                && apart(input, *scratch, needs.scratch_bytes());
        let other_is_safe = match &self.other() {
            Some(other) => {
                apart(other, output.offset, output.bytes())
                    && apart(other, *scratch, needs.scratch_bytes())
            }
            None => true,
        };
        input_is_safe && other_is_safe && apart(output, *scratch, needs.scratch_bytes())
    }

    /// Its parameters among all those of a plan that admits it.
    #[inline]
    pub(crate) fn reader<'a>(&self, parameters: &'a [u32]) -> Reader<'a> {
        Reader(&parameters[self.parameters / 4..])
    }

    #[inline(always)]
    pub(crate) const fn has_int8_weights(&self) -> bool {
        matches!(self.needs().format, Some(Format::Int8))
    }

    /// Whether every rescale is fast, if the head says so. Otherwise cores would give different bytes.
    #[inline(always)]
    pub(crate) fn rescales_are_valid(&self, parameters: &[u32]) -> bool {
        let mut reader = self.reader(parameters);
        !self.has_int8_weights() || reader.one::<Head>().fast_rescale == 0 || {
            let channels = reader.take::<Channel>(self.output.shape.channels);
            channels.iter().all(|channel| channel.rescale.is_fast())
        }
    }

    #[inline(always)]
    pub(crate) fn run<F: Build>(&self, parameters: &[u32], arena: &mut [u32]) {
        self.kind.run::<F>(&mut Call {
            input: &self.input,
            output: &self.output,
            scratch: self.scratch,
            parameters: self.reader(parameters),
            arena,
        });
    }
}

const fn apart(tensor: &Tensor, offset: usize, bytes: usize) -> bool {
    let end = tensor.offset + word_aligned(tensor.bytes());
    bytes == 0 || offset + bytes <= tensor.offset || end <= offset
}
