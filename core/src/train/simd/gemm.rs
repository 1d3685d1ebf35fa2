//! A strided GEMM. It reads its operands where they lie, so there is no packing and no im2col.

#![allow(unsafe_code)]
#![allow(clippy::needless_range_loop, reason = "counted loops unroll into registers")]

use core::hint::assert_unchecked;
use core::slice;

use super::{Cpu, Lanes, on_lanes, prefetch_line};

/// Evaluates `body` with a small `value` as the constant `NAME`, so that loops over it unroll into
/// registers. Values for which `fits` is false are not compiled.
macro_rules! unrolled {
    ($name:ident = $value:expr, [$($each:literal)*], $fits:expr, $body:expr) => {
        match $value {
            $($each => {
                const $name: usize = $each;
                if const { $fits } { $body } else { unreachable!() }
            })*
            _ => unreachable!(),
        }
    };
}

/// A reduction loop (over GEMM's `k`), with its strides in `a` and `b`.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub count: usize,
    pub a: usize,
    pub b: usize,
}

impl Loop {
    /// As the only one of a GEMM's three reduction loops.
    pub const fn alone(self) -> [Self; 3] {
        let once = Self { count: 1, a: 0, b: 0 };
        [once, once, self]
    }
}

/// A loop over results (a batch of GEMMs, or one's rows), with its strides in all three operands.
#[derive(Clone, Copy, Debug)]
pub struct Repeat {
    pub count: usize,
    pub a: usize,
    pub b: usize,
    pub c: usize,
}

/// What the accumulators start from.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    #[cfg_attr(not(feature = "std"), expect(dead_code))]
    Zero,
    /// What `c` holds.
    Kept,
    /// The same row each time: a bias.
    Row(&'a [f32]),
}

/// `c[row][column] = start + Σ a[row, k] * b[k, column]`, where `k` runs over three nested loops.
///
/// Columns lie in the lanes of a vector, and the values of `a` are broadcast.
#[derive(Clone, Copy, Debug)]
pub struct Gemm {
    /// Two loops around the whole product, outermost first, and then its rows, which all share `b`.
    pub repeats: [Repeat; 3],
    pub columns: usize,
    /// The distance between columns in `b`. Any but 1 rules out vectors.
    pub b_column: usize,
    /// Outermost first.
    pub loops: [Loop; 3],
}

/// Where a register tile's operands begin.
#[derive(Clone, Copy)]
struct Corner<'a> {
    a: *const f32,
    b: *const f32,
    c: *mut f32,
    start: Start<'a>,
}

impl Corner<'_> {
    #[inline(always)]
    fn advance(&mut self, by: Repeat) {
        self.a = self.a.wrapping_add(by.a);
        self.b = self.b.wrapping_add(by.b);
        self.c = self.c.wrapping_add(by.c);
    }
}

impl Gemm {
    /// `rows` rows of `a`, which lie `a_row` apart, times `depth` whole rows of `b`.
    pub const fn plain(rows: usize, depth: usize, a_row: usize, columns: usize) -> Self {
        let once = Repeat { count: 1, a: 0, b: 0, c: 0 };
        let rows = Repeat { count: rows, a: a_row, b: 0, c: columns };
        Self::over([once, once, rows], columns, Loop { count: depth, a: 1, b: columns }.alone())
    }

    pub const fn over(repeats: [Repeat; 3], columns: usize, loops: [Loop; 3]) -> Self {
        Self { repeats, columns, b_column: 1, loops }
    }

    /// # Panics
    /// If the product reaches beyond an operand.
    pub fn run(&self, cpu: Cpu, a: &[f32], b: &[f32], start: Start, c: &mut [f32]) {
        if self.columns == 0 || self.repeats.iter().any(|each| each.count == 0) {
            return;
        }
        let reach =
            |from: usize, count: usize, step| from.saturating_add((count - 1).saturating_mul(step));
        let mut last_a = 0;
        let mut last_b = reach(0, self.columns, self.b_column);
        let mut end = self.columns;
        for Repeat { count, a, b, c } in self.repeats {
            (last_a, last_b, end) =
                (reach(last_a, count, a), reach(last_b, count, b), reach(end, count, c));
        }
        if self.loops.iter().all(|each| each.count > 0) {
            for Loop { count, a, b } in self.loops {
                (last_a, last_b) = (reach(last_a, count, a), reach(last_b, count, b));
            }
            assert!(last_a < a.len() && last_b < b.len());
        }
        assert!(end <= c.len());
        let start = match start {
            Start::Row(row) => Start::Row(&row[..self.columns]),
            other => other,
        };
        let corner = Corner { a: a.as_ptr(), b: b.as_ptr(), c: c.as_mut_ptr(), start };
        let floats = if self.b_column == 1 { self.columns } else { 1 };
        // SAFETY: the assertions above hold the farthest element of each operand within its slice.
        on_lanes!(cpu, floats, |l| unsafe { self.tiles(l, corner) });
    }

    /// Covers the product with register tiles.
    ///
    /// # Safety
    /// The operands at `corner` must hold the whole product, whose columns fill whole vectors.
    unsafe fn tiles<L: Lanes>(&self, l: L, mut corner: Corner) {
        let height = self.repeats[2].count;
        for (vectors, panels) in even_parts(self.columns / L::COUNT, widest(L::REGISTERS)) {
            for _ in 0..panels {
                unrolled!(V = vectors, [1 2 3 4], tallest(L::REGISTERS, V) > 0, {
                    let mut corner = corner;
                    let parts = even_parts(height, const { tallest(L::REGISTERS, V) });
                    for (rows, tiles) in parts.into_iter().filter(|part| part.1 > 0) {
                        unrolled!(R = rows, [1 2 3 4 5 6 7 8], R <= tallest(L::REGISTERS, V), {
                            l.run(
                                #[inline(always)]
                                // SAFETY: the tiles cover the product and no more.
                                || unsafe { self.stack::<L, R, V>(l, corner, tiles) },
                            );
                            corner = self.moved(corner, R * tiles, 0);
                        });
                    }
                });
                corner = self.moved(corner, 0, vectors * L::COUNT);
            }
        }
    }

    #[inline(always)]
    fn moved<'a>(&self, corner: Corner<'a>, rows: usize, columns: usize) -> Corner<'a> {
        let Repeat { a: a_row, c: c_row, .. } = self.repeats[2];
        Corner {
            a: corner.a.wrapping_add(rows * a_row),
            b: corner.b.wrapping_add(columns * self.b_column),
            c: corner.c.wrapping_add(rows * c_row + columns),
            start: match corner.start {
                Start::Row(row) => Start::Row(&row[columns..]),
                other => other,
            },
        }
    }

    /// Computes so many tiles, one below another, in every repeat.
    ///
    /// # Safety
    /// As for [`tile`](Self::tile), in each of those places.
    #[inline(always)]
    unsafe fn stack<L: Lanes, const R: usize, const V: usize>(
        &self,
        l: L,
        mut corner: Corner,
        tiles: usize,
    ) {
        let [outer, inner, rows] = self.repeats;
        let down = Repeat { count: tiles, a: R * rows.a, b: 0, c: R * rows.c };
        for _ in 0..outer.count {
            let mut top = corner;
            for _ in 0..inner.count {
                let mut place = top;
                for _ in 0..tiles {
                    // SAFETY: the caller vouches for each place.
                    unsafe { self.tile::<L, R, V>(l, place) };
                    place.advance(down);
                }
                top.advance(inner);
            }
            corner.advance(outer);
        }
    }

    /// The micro-kernel: computes `R` rows of `V` vectors.
    ///
    /// # Safety
    /// The operands at `corner` must hold that much of the product.
    #[inline(always)]
    unsafe fn tile<L: Lanes, const R: usize, const V: usize>(&self, l: L, corner: Corner) {
        let Self { repeats: [.., rows], loops: [outer, middle, inner], .. } = *self;
        let at = |base: *const f32, index: usize, step: usize| {
            base.wrapping_add(index.wrapping_mul(step))
        };
        // SAFETY: this is called only with the start of one of the tile's vectors.
        let vector =
            |base, v| unsafe { slice::from_raw_parts(non_null(at(base, v, L::COUNT)), L::COUNT) };
        let mut sums = [[l.zero(); V]; R];
        let start = match corner.start {
            Start::Zero => None,
            Start::Kept => Some((corner.c.cast_const(), rows.c)),
            Start::Row(row) => Some((row.as_ptr(), 0)),
        };
        if let Some((start, step)) = start {
            for r in 0..R {
                for v in 0..V {
                    sums[r][v] = l.load(vector(at(start, r, step), v));
                }
            }
        }
        for i in 0..outer.count {
            for j in 0..middle.count {
                let mut a = at(at(corner.a, i, outer.a), j, middle.a);
                let mut b = at(at(corner.b, i, outer.b), j, middle.b);
                for _ in 0..inner.count {
                    let mut row = [l.zero(); V];
                    for v in 0..V {
                        row[v] = l.load(vector(b, v));
                        // The next panel of `b` is too scattered for the hardware prefetcher.
                        if V * L::COUNT >= 64 {
                            prefetch_line(at(b, V + v, L::COUNT));
                        }
                    }
                    for r in 0..R {
                        // SAFETY: row `r` at this `k` is part of the tile.
                        let value = l.splat(unsafe { at(a, r, rows.a).read() });
                        for v in 0..V {
                            sums[r][v] = l.mul_add(value, row[v], sums[r][v]);
                        }
                    }
                    (a, b) = (a.wrapping_add(inner.a), b.wrapping_add(inner.b));
                }
            }
        }
        for r in 0..R {
            for v in 0..V {
                let to = at(at(corner.c, r, rows.c), v, L::COUNT);
                // SAFETY: the vector is part of the tile, and `c` is borrowed mutably.
                let to = unsafe { slice::from_raw_parts_mut(non_null(to).cast_mut(), L::COUNT) };
                l.store(to, sums[r][v]);
            }
        }
    }
}

/// Spares each load a test for null, which wrapping arithmetic would bring.
///
/// # Safety
/// `place` must lie within a slice.
#[inline(always)]
unsafe fn non_null(place: *const f32) -> *const f32 {
    // SAFETY: no slice holds the null address.
    unsafe { assert_unchecked(!place.is_null()) };
    place
}

/// The most vectors in a row of a tile.
const fn widest(registers: usize) -> usize {
    match registers {
        32.. => 4,
        16.. => 2,
        _ => 1,
    }
}

/// The most rows of so many vectors that fit the registers beside their operands.
const fn tallest(registers: usize, vectors: usize) -> usize {
    match (registers, vectors) {
        (1, 1) => 1,
        (16.., 1) | (32.., 2 | 3) => 8,
        (16, 2) | (32.., 4) => 6,
        _ => 0,
    }
}

/// Splits `total` into as few parts of at most `most` as can be, as evenly as can be. Gives the
/// two sizes, each with how many parts have it.
#[inline(always)]
fn even_parts(total: usize, most: usize) -> [(usize, usize); 2] {
    if total <= most {
        return [(total, usize::from(total > 0)), (0, 0)];
    } else if most == 1 {
        return [(1, total), (0, 0)];
    }
    let parts = total.div_ceil(most);
    let (size, larger) = (total / parts, total % parts);
    [(size + 1, larger), (size, parts - larger)]
}
