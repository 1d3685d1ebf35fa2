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

use super::{Format, word_aligned};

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
        Format::Int4 | Format::Ternary => {
            fan_in.saturating_mul(filters / TILE).saturating_mul(packed_bits(format))
        }
    }
}
