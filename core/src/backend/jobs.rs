//! What backends are asked to do. Constructors check sizes once, so that inner loops need not.

use crate::numbers::Channel;

/// Windows that an int8 convolution works on at once.
pub const LANES: usize = 4;

/// Rows of equal length, spaced differently in the input and in a window's patch or weights.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rows {
    pub(super) count: usize,
    pub(super) input_step: usize,
    pub(super) window_step: usize,
    pub(super) length: usize,
    /// From the first value to past the last, in the input and in the window.
    pub(super) input_extent: usize,
    pub(super) window_extent: usize,
}

impl Rows {
    /// `count` rows of `length` values; at least one of each.
    #[inline(always)]
    pub fn new(count: usize, length: usize, input_step: usize, window_step: usize) -> Self {
        assert!(count > 0 && length > 0);
        let extent = |step: usize| match (count | step) >> 16 {
            // Small cores check a product for overflow by calling a library.
            0 => ((count - 1) * step).saturating_add(length),
            _ => (count - 1).saturating_mul(step).saturating_add(length),
        };
        let (input_extent, window_extent) = (extent(input_step), extent(window_step));
        Self { count, input_step, window_step, length, input_extent, window_extent }
    }

    /// How many values they span in the window.
    #[inline(always)]
    pub fn values(&self) -> usize {
        self.window_extent
    }

    /// One row of that many.
    #[inline(always)]
    pub fn joined(&self) -> Self {
        let length = self.window_extent;
        Self { count: 1, length, window_step: length, input_extent: length, ..*self }
    }

    /// Each row's values in `input`, plus 128, with `BYTES` bytes of `weights` for each.
    #[inline(always)]
    pub(super) fn with_weights<'a, const BYTES: usize>(
        &'a self,
        input: &'a [i8],
        weights: &'a [u8],
    ) -> impl Iterator<Item = impl Iterator<Item = (i32, i32)>> {
        (0..self.count).map(move |row| {
            let values = input[row * self.input_step..][..self.length].iter();
            let weights = &weights.as_chunks::<BYTES>().0[row * self.window_step..];
            values.zip(weights).map(|(&value, bytes)| {
                let mut word = [0; 4];
                word[..BYTES].copy_from_slice(bytes);
                (i32::from(value) + 128, i32::from_le_bytes(word))
            })
        })
    }

    /// How many starts leave room for the rows in `input`.
    #[inline(always)]
    pub(super) fn room(&self, input: &[i8]) -> usize {
        (input.len() + 1).saturating_sub(self.input_extent)
    }
}

/// Taps of a depthwise convolution. Each channel's sum is of `weight * (input - zero_point)`.
pub struct Taps<'a> {
    pub input: &'a [i8],
    pub zero_point: i8,
    pub weights: &'a [i8],
    /// Rows of whole positions.
    pub rows: &'a Rows,
    pub channels: usize,
    /// Whether to add to the sums, instead of replacing them.
    pub accumulate: bool,
}

/// A GEMM: a convolution's int8 weights, and the scratch for multiplying [`LANES`] patches.
pub struct Product<'a> {
    pub(super) fan_in: usize,
    /// The channels, and one more if that makes them even.
    pub(super) filters: usize,
    pub(super) weights: &'a [u32],
    pub(super) channels: &'a [Channel],
    pub(super) zero_point: i8,
    /// Room for the patches as halfwords.
    #[cfg_attr(not(any(backend = "arm_dsp", backend = "riscv")), expect(dead_code))]
    pub(super) panel: &'a mut [u32],
    /// A row for each lane.
    pub(super) sums: &'a mut [i32],
}

impl<'a> Product<'a> {
    /// `zero_point` is the output's.
    #[inline(always)]
    pub fn new(
        fan_in: usize,
        weights: &'a [u32],
        channels: &'a [Channel],
        zero_point: i8,
        panel: &'a mut [u32],
        sums: &'a mut [i32],
    ) -> Self {
        let (quads, filters) = (fan_in.div_ceil(4), channels.len().next_multiple_of(2));
        assert!(quads > 0 && filters > 0 && panel.len() / (2 * LANES) >= quads);
        let (weights, sums) = (&weights[..quads * filters], &mut sums[..LANES * filters]);
        Self { fan_in, filters, weights, channels, zero_point, panel, sums }
    }

    /// Where the patches are, once their lengths are checked.
    #[cfg(any(backend = "arm_dsp", backend = "riscv"))]
    #[inline(always)]
    pub(super) fn addresses(&self, [a, b, c, d]: &Patches) -> [*const u32; LANES] {
        let address = |patch: &[u32]| patch[..self.fan_in.div_ceil(4)].as_ptr();
        [address(a), address(b), address(c), address(d)]
    }

    /// The rows of sums.
    #[inline(always)]
    pub fn sums(&mut self) -> &mut [i32] {
        self.sums
    }
}

/// A patch for each lane: at least a product's `fan_in` values, and then -128 up to a whole word.
pub type Patches<'a> = [&'a [u32]; LANES];
