//! The working memory of a step. It is the same on every core, so one plan serves them all.

use super::{Step, Work};
use crate::file::weights::padded_filters;
use crate::model::Format;

/// Positions that an int8 convolution works on at once.
pub const LANES: usize = 4;
/// Outputs of an int8 dense layer whose sums are held at once.
pub const DENSE_CHUNK: usize = 64;

/// The words in each part of an integer product's scratch. Absurd sizes saturate.
pub(crate) struct Scratch {
    /// Copies of windows.
    pub patches: usize,
    /// The same as halfwords, for cores that multiply those in pairs.
    pub panel: usize,
    /// A row of sums for each window.
    pub sums: usize,
    /// The largest sums so far in a pool.
    pub best: usize,
}

impl Scratch {
    /// For an int8 convolution.
    #[inline(always)]
    pub const fn conv(fan_in: usize, filters: usize, batched: bool, pooled: bool) -> Self {
        let (lanes, row) = (if batched { LANES } else { 1 }, padded_filters(Format::Int8, filters));
        let patches = fan_in.div_ceil(4).saturating_mul(lanes);
        let panel = if batched { patches.saturating_mul(2) } else { 0 };
        Self { patches, panel, sums: row.saturating_mul(lanes), best: if pooled { row } else { 0 } }
    }

    /// For an int8 dense layer.
    #[inline(always)]
    pub const fn dense(filters: usize) -> Self {
        let filters = if filters > DENSE_CHUNK { DENSE_CHUNK } else { filters };
        Self { patches: 0, panel: 0, sums: padded_filters(Format::Int8, filters), best: 0 }
    }

    /// For int4 or ternary weights. A dense layer has no `window` to copy.
    #[inline(always)]
    pub const fn packed(window: usize, filters: usize) -> Self {
        let best = padded_filters(Format::Int4, filters);
        Self { patches: window.div_ceil(4), panel: 0, sums: 0, best }
    }

    #[inline(always)]
    pub const fn words(&self) -> usize {
        self.patches.saturating_add(self.panel).saturating_add(self.sums).saturating_add(self.best)
    }
}

impl Step {
    /// The working memory that it needs.
    pub const fn scratch_bytes(&self) -> usize {
        let (fan_in, filters) = (self.fan_in(), self.output.shape.channels);
        let pooled = !matches!(self.work, Work::Conv { pool: [1, 1], .. });
        let words = match self.work {
            Work::Conv { format: Format::F32, .. } => filters,
            _ if self.is_float() => 0,
            Work::Dense { format: Format::Int8 } => Scratch::dense(filters).words(),
            Work::Conv { format: Format::Int8, batched, .. } => {
                Scratch::conv(fan_in, filters, batched, pooled).words()
            }
            Work::Dense { .. } => Scratch::packed(0, filters).words(),
            Work::Conv { .. } => Scratch::packed(fan_in, filters).words(),
            Work::Depthwise { .. } => filters.saturating_mul(LANES),
            _ => 0,
        };
        words.saturating_mul(4)
    }
}
