//! The products against nalgebra's, on every CPU, at sizes around each tile's edges.

use std::vec::Vec;

use nalgebra::SMatrix;

use super::sparse::{Sparse, add_product};
use super::transpose::transpose;
use crate::train::node::BLOCK;
use crate::train::simd::*;

const MOST: usize = 208;
/// The products' operands are corners of these, and so have gaps between their rows.
type Matrix<const ROWS: usize, const COLUMNS: usize> = SMatrix<f32, ROWS, COLUMNS>;

fn cpus() -> Vec<Cpu> {
    [1, 8, 16].map(Cpu::with_at_most).into()
}

/// Small whole numbers, whose sums are exact in any order. A third of them are zero.
fn random<const R: usize, const C: usize>(rng: &mut fastrand::Rng) -> Matrix<R, C> {
    Matrix::from_fn(|_, _| if rng.u8(..3) == 0 { 0.0 } else { rng.i8(-9..=9).into() })
}

// nalgebra stores columns together, so each of its matrices here is the transpose of ours.
#[test]
fn tiles_of_every_size_match_the_plain_product() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (a, b) = (random::<12, 19>(&mut rng), random::<MOST, 12>(&mut rng));
    let (kept, bias) = (random::<MOST, 19>(&mut rng), random::<MOST, 1>(&mut rng));
    let plain = b * a;
    let loops = [(2, 6), (2, 3), (3, 1)].map(|(count, a)| Loop { count, a, b: a * MOST });
    for cpu in cpus() {
        for (rows, columns) in (1..=19).flat_map(|rows| (1..=81).map(move |c| (rows, c))) {
            let mut product = Gemm { loops, ..Gemm::plain(rows, 0, 12, columns) };
            product.repeats[2].c = MOST;
            let (mut c, biased) = (kept, rng.bool());
            let start = if biased { Start::Row(bias.as_slice()) } else { Start::Kept };
            product.run(cpu, a.as_slice(), b.as_slice(), start, c.as_mut_slice());
            let expected = Matrix::<MOST, 19>::from_fn(|column, row| match (column, row) {
                at if row >= rows || column >= columns => kept[at],
                at => plain[at] + if biased { bias[column] } else { kept[at] },
            });
            assert!(c == expected, "{rows}x{columns} on {cpu:?}");
        }
    }
}

#[test]
#[should_panic(expected = "assertion failed")]
fn a_product_that_reaches_past_its_operand_is_stopped() {
    Gemm::plain(2, 3, 3, 1).run(Cpu::SCALAR, &[0.0; 5], &[0.0; 3], Start::Kept, &mut [0.0; 2]);
}

#[test]
fn sparse_rows_of_every_length_match_the_plain_product() {
    let mut rng = fastrand::Rng::with_seed(2);
    let (matrix, rows) = (random::<BLOCK, 150>(&mut rng), random::<150, 3>(&mut rng));
    let kept = random::<BLOCK, 1>(&mut rng);
    for (cpu, length) in cpus().into_iter().flat_map(|cpu| (0..=150).map(move |n| (cpu, n))) {
        let mut room = std::vec![f32::NAN; Sparse::floats(3, length)];
        let (mut sparse, mut sums) = (Sparse::new(&mut room), [kept.data.0[0]; 3]);
        vectorised!(cpu, 0, |l| {
            rows.data.0.iter().for_each(|row| sparse.push(l, &row[..length]));
            sparse
                .rows()
                .zip(&mut sums)
                .for_each(|(row, sums)| add_product(l, row, &matrix.data.0, sums));
        });
        for (row, sums) in rows.column_iter().zip(sums) {
            let terms = (0..length).map(|term| matrix.column(term) * row[term]);
            let plain = terms.fold(kept, |sum, term| sum + term);
            assert!(sums == plain.data.0[0], "{length} on {cpu:?}");
        }
    }
}

#[test]
fn a_transpose_matches_nalgebras() {
    let matrix = random::<32, 48>(&mut fastrand::Rng::with_seed(3));
    for cpu in cpus() {
        let mut transposed = Matrix::<48, 32>::zeros();
        vectorised!(cpu, 0, |l| transpose(l, matrix.as_slice(), 32, transposed.as_mut_slice(), 48));
        assert!(transposed == matrix.transpose(), "{cpu:?}");
    }
}

#[test]
fn the_vector_exponential_is_as_good_as_libms() {
    for cpu in cpus() {
        for x in (-800..=800).map(|tenths| tenths as f32 / 10.0) {
            let mut found = [0.0; 16];
            vectorised!(cpu, 0, |l| l.store(&mut found, l.exp(l.splat(x))));
            assert!((found[0] / libm::expf(x) - 1.0).abs() < 1e-6, "{x} on {cpu:?}");
        }
    }
}
