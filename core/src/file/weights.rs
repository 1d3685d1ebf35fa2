//! How weights lie in the file: one layout that serves every core.
//!
//! **Int8** filters come in tiles of [`TILE`], and the rest in tiles of 2. A tile takes its inputs
//! four at a time. Each four are two rows, for inputs `(0, 2)` and `(1, 3)`, with a word for each
//! pair of filters `(a, b)`:
//!
//! | Byte | 0 | 1 | 2 | 3 |
//! |---|---|---|---|---|
//! | Weight | `a`, first input, plus 128 | `b`, first input | `a`, second input, plus 128 | `b`, second input |
//!
//! A halfword is then the number `256 b + a + 128`, so a kernel multiplies by it without unpacking,
//! multiplies by `b` too, and takes the two sums apart at the end.
//!
//! **Int4 and ternary** filters come in tiles of [`TILE`] too, the last filled up with zeros. A tile
//! holds, for each input, its 8 weights plus 8 (int4) or plus 1 (ternary), from the lowest bits up.
//!
//! **Depthwise and f32** weights are plain: `[input][filter]`.

use crate::model::Format;
use crate::plan::{Step, Work, word_aligned};

/// Filters whose weights for one input lie together.
pub const TILE: usize = 8;

/// `filters`, and those that the layout adds to fill its last tile.
pub const fn padded_filters(format: Format, filters: usize) -> usize {
    match format {
        Format::F32 => filters,
        Format::Int8 => filters.saturating_add(1) & !1,
        Format::Int4 | Format::Ternary => filters.saturating_add(TILE - 1) & !(TILE - 1),
    }
}

/// The bits of an int4 or ternary weight, which is also the bytes of a tile's row.
pub const fn packed_bits(format: Format) -> usize {
    if matches!(format, Format::Ternary) { 2 } else { 4 }
}

/// What is added to a weight of so many bits to make it unsigned.
pub const fn packed_bias(bits: usize) -> i32 {
    if bits == 2 { 1 } else { 8 }
}

/// The size of the weights of `filters` filters of a dense layer or convolution.
pub const fn matrix_bytes(format: Format, fan_in: usize, filters: usize) -> usize {
    let filters = padded_filters(format, filters);
    match format {
        Format::F32 => fan_in.saturating_mul(filters).saturating_mul(4),
        Format::Int8 => word_aligned(fan_in).saturating_mul(filters),
        _ => fan_in.saturating_mul(filters / TILE).saturating_mul(packed_bits(format)),
    }
}

/// The size of a step's weights.
pub const fn bytes(step: &Step) -> usize {
    let (fan_in, filters) = (step.fan_in(), step.output.shape.channels);
    match step.work {
        Work::Dense { format } | Work::Conv { format, .. } => matrix_bytes(format, fan_in, filters),
        Work::Constant => step.output.bytes(),
        _ => fan_in.saturating_mul(filters).saturating_mul(step.input.element.bytes()),
    }
}

/// Lays out the `[input][filter]` integer weights of a dense layer or convolution.
///
/// # Panics
/// If `stored` is shorter than [`matrix_bytes`].
pub fn pack(format: Format, weights: &[i8], filters: usize, stored: &mut [u8]) {
    let fan_in = weights.len() / filters;
    let weight = |input: usize, filter: usize| match input < fan_in && filter < filters {
        true => weights[input * filters + filter],
        false => 0,
    };
    let (padded, inputs) = (padded_filters(format, filters), word_aligned(fan_in));
    for filter in 0..padded {
        if format == Format::Int8 {
            let width = if filter < padded - padded % TILE { TILE } else { 2 };
            let (tile, lane) = ((filter - filter % width) * inputs, filter % width);
            for input in 0..inputs {
                let row = input / 4 * 2 + input % 2;
                let place = tile + row * 2 * width + lane / 2 * 4 + (input & 2) + lane % 2;
                stored[place] = weight(input, filter) as u8 ^ if lane % 2 == 0 { 0x80 } else { 0 };
            }
        } else {
            let bits = packed_bits(format);
            for input in 0..fan_in {
                let bit = ((filter / TILE * fan_in + input) * TILE + filter % TILE) * bits;
                let field = (i32::from(weight(input, filter)) + packed_bias(bits)) as u8
                    & ((1 << bits) - 1);
                stored[bit / 8] =
                    stored[bit / 8] & !(((1 << bits) - 1) << (bit % 8)) | field << (bit % 8);
            }
        }
    }
}
