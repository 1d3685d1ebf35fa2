//! Int8 GEMM of a few im2col patches with a layer's weights. A quad is four inputs in a word.

use fearless_simd::prelude::*;
use fearless_simd::{i16x16, i32x8, u32x8};

use super::isa::{Isa, dot};
use crate::backend::ZEROS;
use crate::numbers::weights::TILE;

/// A product, which goes through its filters a tile at a time.
struct Tiles<'a, const N: usize> {
    patches: &'a [&'a [u32]; N],
    weights: &'a [u32],
    /// A row for each patch.
    sums: &'a mut [i32],
    /// The filters that are finished.
    done: usize,
}

#[inline(always)]
pub fn multiply<const N: usize>(
    simd: Isa,
    patches: &[&[u32]; N],
    weights: &[u32],
    sums: &mut [i32],
) {
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut))]
    let mut job = Tiles { patches, weights, sums, done: 0 };
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = fearless_simd::Level::new().as_avx512() {
        simd.vectorize(
            #[inline(always)]
            || vnni::whole_tiles(simd, &mut job),
        );
    }
    if job.done < job.sums.len() / N {
        finish(simd, job);
    }
}

/// Does the remaining filters without AVX-512.
fn finish<const N: usize>(simd: Isa, mut job: Tiles<N>) {
    simd.vectorize(
        #[inline(always)]
        || loop {
            match job.sums.len() / N - job.done {
                TILE.. => tile::<N, TILE>(simd, &mut job),
                1.. => tile::<N, 2>(simd, &mut job),
                0 => return,
            }
        },
    );
}

/// One vector holds both rows of weights for four inputs.
#[inline(always)]
fn tile<const N: usize, const FILTERS: usize>(simd: Isa, job: &mut Tiles<N>) {
    let (quads, pairs) = (job.patches[0].len(), FILTERS / 2);
    let patches = job.patches.map(|patch| &patch[..quads]);
    let weights = &job.weights[job.done * quads..].as_chunks::<FILTERS>().0[..quads];
    let filters = job.sums.len() / N;
    let sums = &mut job.sums[job.done..];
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
        let row = &mut sums[lane * filters..][..FILTERS];
        for (pair, sums) in row.as_chunks_mut().0.iter_mut().enumerate() {
            *sums = [a, b].map(|total| total[pair].wrapping_add(total[pairs + pair]));
        }
    }
    job.done += FILTERS;
}

/// AVX-512 VNNI multiplies four bytes and adds them up in one instruction.
#[cfg(target_arch = "x86_64")]
mod vnni {
    use core::array::from_fn;

    use fearless_simd::{Avx512, u8x32};

    use super::super::isa::add_dot_bytes;
    use super::*;

    #[inline(always)]
    pub(super) fn whole_tiles<const N: usize>(simd: Avx512, job: &mut Tiles<N>) {
        loop {
            match (job.sums.len() / N - job.done) / TILE {
                4.. => tiles::<N, 4>(simd, job),
                2.. => tiles::<N, 2>(simd, job),
                1 => tiles::<N, 1>(simd, job),
                0 => return,
            }
        }
    }

    /// Several tiles share each input, and hide the instruction's latency.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "counted loops unroll into registers")]
    fn tiles<const N: usize, const TILES: usize>(simd: Avx512, job: &mut Tiles<N>) {
        let (quads, filters) = (job.patches[0].len(), job.sums.len() / N);
        let patches: [_; N] = from_fn(|lane| &job.patches[lane][..quads]);
        let weights = job.weights[job.done * quads..].as_chunks::<TILE>().0;
        let tiles: [_; TILES] = from_fn(|tile| &weights[tile * quads..][..quads]);
        let sums = &mut job.sums[job.done..];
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
        job.done += TILES * TILE;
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
            finish(
                simd,
                Tiles { patches: &patches, weights: &weights, sums: &mut sums[2], done: 0 },
            );
            assert!(sums[0] == sums[1] && sums[0] == sums[2], "{quads} by {filters}");
        }
    }
}
