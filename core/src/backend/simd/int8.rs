//! Products with int8 weights.

use fearless_simd::prelude::*;
use fearless_simd::{i16x16, i32x8, u32x8};

use super::isa::{Isa, dot};
use crate::backend::ZEROS;
use crate::numbers::weights::TILE;

/// Gives `sums` a row for each patch.
#[inline(always)]
pub fn multiply<const N: usize>(
    simd: Isa,
    patches: &[&[u32]; N],
    weights: &[u32],
    sums: &mut [i32],
) {
    #[cfg(target_arch = "x86_64")]
    let first = fearless_simd::Level::new().as_avx512().map_or(0, |simd| {
        simd.vectorize(
            #[inline(always)]
            || vnni::whole_tiles(simd, patches, weights, sums),
        )
    });
    #[cfg(not(target_arch = "x86_64"))]
    let first = 0;
    if first < sums.len() / N {
        multiply_from(simd, first, patches, weights, sums);
    }
}

/// The same for the filters from `first` on.
fn multiply_from<const N: usize>(
    simd: Isa,
    mut first: usize,
    patches: &[&[u32]; N],
    weights: &[u32],
    sums: &mut [i32],
) {
    let (quads, filters) = (patches[0].len(), sums.len() / N);
    simd.vectorize(
        #[inline(always)]
        || {
            while first < filters {
                let (weights, sums) = (&weights[first * quads..], &mut sums[first..]);
                first += match filters - first {
                    TILE.. => tile::<N, TILE>(simd, patches, weights, sums, filters),
                    _ => tile::<N, 2>(simd, patches, weights, sums, filters),
                };
            }
        },
    );
}

/// One vector holds both rows of weights for four inputs. Gives the filters done.
#[inline(always)]
fn tile<const N: usize, const FILTERS: usize>(
    simd: Isa,
    patches: &[&[u32]; N],
    weights: &[u32],
    sums: &mut [i32],
    filters: usize,
) -> usize {
    let (quads, pairs) = (patches[0].len(), FILTERS / 2);
    let (patches, weights) =
        (patches.map(|patch| &patch[..quads]), &weights.as_chunks::<FILTERS>().0[..quads]);
    let rows = u32x8::from_fn(simd, |lane| if lane < pairs { 0 } else { 8 });
    let mut totals = [[i32x8::splat(simd, 0); 2]; N];
    for (quad, words) in weights.iter().enumerate() {
        let both: i16x16<Isa> =
            u32x8::from_fn(simd, |lane| words.get(lane).copied().unwrap_or(0)).bitcast();
        let (first, second) = ((both & 0xFF) - 128, both >> 8);
        for (patch, [a, b]) in patches.iter().zip(&mut totals) {
            let values =
                (((u32x8::splat(simd, patch[quad]) ^ ZEROS) >> rows) & 0x00FF_00FF).bitcast();
            *a += dot(simd, first, values);
            *b += dot(simd, second, values);
        }
    }
    for (lane, [a, b]) in totals.iter().enumerate() {
        for (pair, sums) in
            sums[lane * filters..][..FILTERS].as_chunks_mut().0.iter_mut().enumerate()
        {
            *sums = [a, b].map(|total| total[pair].wrapping_add(total[pairs + pair]));
        }
    }
    FILTERS
}

/// AVX-512 multiplies four bytes and adds them up in one instruction.
#[cfg(target_arch = "x86_64")]
mod vnni {
    use core::array::from_fn;

    use fearless_simd::{Avx512, u8x32};

    use super::super::isa::add_dot_bytes;
    use super::*;

    /// Gives the filters done.
    #[inline(always)]
    pub fn whole_tiles<const N: usize>(
        simd: Avx512,
        patches: &[&[u32]; N],
        weights: &[u32],
        sums: &mut [i32],
    ) -> usize {
        let (quads, filters, mut first) = (patches[0].len(), sums.len() / N, 0);
        loop {
            let (weights, sums) = (&weights[first * quads..], &mut sums[first..]);
            first += match (filters - first) / TILE {
                4.. => tiles::<N, 4>(simd, patches, weights, sums, filters),
                2.. => tiles::<N, 2>(simd, patches, weights, sums, filters),
                1 => tiles::<N, 1>(simd, patches, weights, sums, filters),
                0 => return first,
            };
        }
    }

    /// Several tiles share each input, and hide the instruction's latency. Gives their filters.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "counted loops unroll into registers")]
    fn tiles<const N: usize, const TILES: usize>(
        simd: Avx512,
        patches: &[&[u32]; N],
        weights: &[u32],
        sums: &mut [i32],
        filters: usize,
    ) -> usize {
        let quads = patches[0].len();
        let patches: [_; N] = from_fn(|lane| &patches[lane][..quads]);
        let tiles: [_; TILES] =
            from_fn(|tile| &weights.as_chunks::<TILE>().0[tile * quads..][..quads]);
        // Where byte `input` of a filter's word lies in the file.
        let order = u8x32::from_fn(simd, |byte| {
            let (filter, input) = (byte / 4, byte % 4);
            (input % 2 * 16 + filter / 2 * 4 + (input & 2) + filter % 2) as u8
        });
        let mut totals = [[i32x8::splat(simd, 0); TILES]; N];
        for quad in 0..quads {
            for tile in 0..TILES {
                let words = u32x8::simd_from(simd, tiles[tile][quad]);
                let weights = (words ^ 0x0080_0080).swizzle_dyn(order);
                for lane in 0..N {
                    let values = u32x8::splat(simd, patches[lane][quad]) ^ ZEROS;
                    totals[lane][tile] = add_dot_bytes(simd, totals[lane][tile], values, weights);
                }
            }
        }
        for lane in 0..N {
            for tile in 0..TILES {
                totals[lane][tile].store_slice(&mut sums[lane * filters + tile * TILE..][..TILE]);
            }
        }
        TILES * TILE
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::super::isa::detect;
    use super::*;
    use crate::backend::portable;

    /// Where there is AVX-512, no model reaches the narrower instructions with a whole tile.
    #[test]
    fn both_widths_of_instruction_give_the_portable_sums() {
        let Some(simd) = detect() else { return };
        let mut random = fastrand::Rng::with_seed(1);
        for (quads, filters) in [(1, 2), (2, 8), (7, 22), (64, 58)] {
            let mut words = |count| Vec::from_iter((0..count).map(|_| random.u32(..)));
            let (patches, weights) = ([words(quads), words(quads)], words(quads * filters));
            let mut sums = [(); 3].map(|()| std::vec![0; 2 * filters]);
            for (patch, sums) in patches.iter().zip(sums[0].chunks_mut(filters)) {
                portable::multiply(patch, &weights, sums);
            }
            let patches = [&patches[0][..], &patches[1]];
            multiply(simd, &patches, &weights, &mut sums[1]);
            multiply_from(simd, 0, &patches, &weights, &mut sums[2]);
            assert!(sums[0] == sums[1] && sums[0] == sums[2], "{quads} by {filters}");
        }
    }
}
