//! What a step asks of the planner, the file and the firmware. It is the same on every core, so
//! one plan serves them all. Absurd sizes saturate, and so fail a bounds check.

use super::Kernel;
use crate::numbers::{Channel, Format, Head, PackedChannel, weights, word_aligned};

#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// What tables and messages call the step.
    pub name: &'static str,
    pub kernel: Kernel,
    pub scratch_words: usize,
    pub table_bytes: usize,
    pub weight_bytes: usize,
    /// How its weights are stored, if it has any.
    pub format: Option<Format>,
    /// The input values that it weighs or compares for each output value.
    pub terms: usize,
    /// Whether its output may take the place of an input of the same size.
    pub in_place: bool,
    pub reads_input: bool,
}

impl Needs {
    /// A step that reads its input, writes elsewhere, and stores only a head.
    #[inline(always)]
    pub(crate) const fn new(name: &'static str, kernel: Kernel) -> Self {
        Self {
            name,
            kernel,
            scratch_words: 0,
            table_bytes: 0,
            weight_bytes: 0,
            format: None,
            terms: 1,
            in_place: false,
            reads_input: true,
        }
    }

    /// The same with `filters` filters of `fan_in` weights, and a bias and a rescale for each.
    #[inline(always)]
    pub(crate) const fn weighted(self, format: Format, fan_in: usize, filters: usize) -> Self {
        let table_bytes = filters.saturating_mul(match format {
            Format::F32 => size_of::<f32>(),
            Format::Int8 => size_of::<Channel>(),
            Format::Int4 | Format::Ternary => size_of::<PackedChannel>(),
        });
        let weight_bytes = weights::matrix_bytes(format, fan_in, filters);
        Self { table_bytes, weight_bytes, format: Some(format), terms: fan_in, ..self }
    }

    pub const fn scratch_bytes(&self) -> usize {
        self.scratch_words.saturating_mul(4)
    }

    /// The size of all that the file stores for the step.
    pub const fn parameter_bytes(&self) -> usize {
        let contents = self.table_bytes.saturating_add(self.weight_bytes);
        word_aligned(contents.saturating_add(size_of::<Head>()))
    }
}
