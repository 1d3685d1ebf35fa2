//! The products against nalgebra's, on every backend, at sizes around each tile's edges.

use std::vec::Vec;

use nalgebra::{SMatrix, SVector};

use super::*;

const MOST: usize = 208;
/// The products' operands are corners of these, and so have gaps between their rows.
type Matrix<const ROWS: usize, const COLUMNS: usize> = SMatrix<f32, ROWS, COLUMNS>;

fn backends() -> Vec<Backend> {
    #[cfg(feature = "std")]
    return [1, 8, 16].map(Backend::with_at_most).into();
    #[cfg(not(feature = "std"))]
    [Backend::SCALAR].into()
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
    for backend in backends() {
        for (rows, columns) in (1..=19).flat_map(|rows| (1..=81).map(move |c| (rows, c))) {
            let product = Product { c_row: MOST, loops, ..Product::plain(rows, 0, 12, columns) };
            let (mut c, biased) = (kept, rng.bool());
            let start = if biased { Start::Row(bias.as_slice()) } else { Start::Kept };
            product.run(backend, a.as_slice(), b.as_slice(), start, c.as_mut_slice());
            let expected = Matrix::<MOST, 19>::from_fn(|column, row| match (column, row) {
                at if row >= rows || column >= columns => kept[at],
                at => plain[at] + if biased { bias[column] } else { kept[at] },
            });
            assert!(c == expected, "{rows}x{columns} on {backend:?}");
        }
    }
}

#[test]
#[should_panic(expected = "assertion failed")]
fn a_product_that_reaches_past_its_operand_is_stopped() {
    Product::plain(2, 3, 3, 1).run(
        Backend::SCALAR,
        &[0.0; 5],
        &[0.0; 3],
        Start::Kept,
        &mut [0.0; 2],
    );
}

#[test]
fn sparse_products_of_every_width_match_the_plain_ones() {
    let mut rng = fastrand::Rng::with_seed(2);
    let (matrix, row) = (random::<MOST, 80>(&mut rng), random::<80, 1>(&mut rng));
    let (kept, other) = (random::<MOST, 1>(&mut rng), random::<MOST, 1>(&mut rng));
    let expected: SVector<f32, MOST> = kept + matrix * row;
    for backend in backends() {
        let mut terms = Terms::new();
        terms.set(backend, [row.as_slice()], MOST);
        for width in 1..=MOST {
            let (mut alone, mut paired, mut dots) = (kept, kept, [0.0; TERMS]);
            let (alone, paired) =
                (&mut alone.as_mut_slice()[..width], &mut paired.as_mut_slice()[..width]);
            terms.product(backend, matrix.as_slice(), alone);
            terms.product_and_dots(
                backend,
                matrix.as_slice(),
                paired,
                other.as_slice(),
                &mut dots,
                drop,
            );
            assert!(
                alone == paired && *alone == expected.as_slice()[..width],
                "{width} on {backend:?}"
            );
            let present = (0..80).filter(|&term| row[term] != 0.0);
            let plain =
                present.map(|term| matrix.column(term).rows(0, width).dot(&other.rows(0, width)));
            assert!(plain.eq(dots[..terms.len()].iter().copied()), "{width} on {backend:?}");
        }
    }
}

#[test]
fn two_sparse_rows_match_the_plain_product() {
    let mut rng = fastrand::Rng::with_seed(3);
    let (matrix, rows) = (random::<MOST, TERMS>(&mut rng), random::<TERMS, 2>(&mut rng));
    let expected = matrix * rows;
    for backend in backends() {
        let mut terms = Terms::new();
        terms.set(backend, [&rows.as_slice()[..TERMS], &rows.as_slice()[TERMS..]], MOST);
        for width in 1..=MOST {
            let mut sums = std::vec![0.0; 2 * width];
            terms.product(backend, matrix.as_slice(), &mut sums);
            assert!(sums.iter().eq(expected.rows(0, width).iter()), "{width} on {backend:?}");
        }
    }
}

#[test]
fn the_vector_exponential_is_as_good_as_libms() {
    for backend in backends() {
        for x in (-800..=800).map(|tenths| tenths as f32 / 10.0) {
            let found = vectorised!(backend, 0, |l| l.sum(l.exp(l.splat(x))) / l.count() as f32);
            assert!((found / libm::expf(x) - 1.0).abs() < 1e-6, "{x} on {backend:?}");
        }
    }
}
