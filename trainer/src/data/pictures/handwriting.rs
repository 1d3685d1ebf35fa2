//! Prepares a drawing or a photo of one character as MNIST's were: light on dark, scaled to fit a
//! box of 20 pixels in 28, and centred by its mass.

use image::DynamicImage;
use motenet_core::model::Shape;

use super::grid::{Area, Grid};
use super::{Log, ink, on_paper};

/// The character's longer side, as a fraction of the input's.
const BOX: f32 = 20.0 / 28.0;
/// The usual width of MNIST's strokes, as a fraction of the character's longer side.
const STROKE: f32 = 0.125;
/// Larger pictures are reduced to this before the writing is looked for.
const WORKING_SIDE: u32 = 800;

/// Whether a picture, from 0 to 1, is light on dark, boxed and centred already.
pub fn is_prepared(picture: &Grid) -> bool {
    let Some(area) = Area::around(picture.above(0.2)) else { return false };
    let side = picture.height.min(picture.width) as f32;
    let [row, column] = picture.centre_of_mass();
    let is_central = |centre: f32, side: usize| (centre - side as f32 / 2.0).abs() <= 1.0;
    (0.6..=1.01).contains(&(area.longer_side() as f32 / (BOX * side)))
        && is_central(row, picture.height)
        && is_central(column, picture.width)
}

/// The model's pixels, or `None` for a blank picture.
pub fn prepare(picture: DynamicImage, shape: Shape, log: &mut Log) -> Option<Vec<u8>> {
    let size = format!("{}x{}", picture.width(), picture.height());
    let mut picture = grey(picture);
    if (picture.height, picture.width) == (shape.height, shape.width) && is_prepared(&picture) {
        return Some(bytes(&picture, 1.0));
    }
    picture = ink::with_margin(&picture).unwrap_or(picture);
    if ink::is_dark_on_light(&picture) {
        log.push("inverted to light on dark".into());
    } else {
        picture.values.iter_mut().for_each(|value| *value = 1.0 - *value);
    }
    let mut writing = trimmed(&ink::writing(&picture)?)?;
    log.push(format!("cropped from {size} to the writing"));
    if let Some(thickened) = thickened(&writing) {
        writing = thickened;
        log.push("strokes thickened".into());
    }
    let scale = BOX * shape.height.min(shape.width) as f32 / writing.longer_side() as f32;
    let [height, width] =
        [writing.height, writing.width].map(|side| ((side as f32 * scale).round() as usize).max(1));
    let writing = writing.resized(height, width);
    log.push(format!("scaled to {width}x{height} and centred by mass"));

    let [row, column] = writing.centre_of_mass();
    let margin = |centre: f32, side: usize, inner: usize| {
        ((side as f32 / 2.0 - centre).round() as usize).min(side.saturating_sub(inner))
    };
    let (top, left) = (margin(row, shape.height, height), margin(column, shape.width, width));
    let centred = Grid::new(shape.height, shape.width, |row, column| {
        writing.at(row.wrapping_sub(top), column.wrapping_sub(left))
    });
    Some(bytes(&centred, centred.values.iter().copied().fold(0.0, f32::max)))
}

fn grey(mut picture: DynamicImage) -> Grid {
    if picture.has_alpha() {
        let paper = hidden_paper(&picture);
        picture = on_paper(picture, paper);
    }
    if picture.width().max(picture.height()) > WORKING_SIDE {
        picture = picture.thumbnail(WORKING_SIDE, WORKING_SIDE);
    }
    let picture = picture.into_luma8();
    let values = picture.iter().map(|&value| f32::from(value) / 255.0).collect();
    Grid { height: picture.height() as usize, width: picture.width() as usize, values }
}

/// What lies behind transparent places: more of the paper if the picture has any, and otherwise
/// whatever shows its ink best.
fn hidden_paper(picture: &DynamicImage) -> u8 {
    let pixels = picture.to_luma_alpha8();
    let pixels = pixels.as_chunks::<2>().0;
    let faintest = pixels.iter().map(|&[_, alpha]| alpha / 2).max().unwrap_or(0);
    let visible = pixels.iter().filter(|&&[_, alpha]| alpha > faintest);
    let mut visible: Vec<u8> = visible.map(|&[brightness, _]| brightness).collect();
    visible.sort_unstable();
    match visible.get(visible.len() / 2) {
        Some(&usual) if 2 * visible.len() > pixels.len() => usual,
        Some(128..) => 0,
        _ => u8::MAX,
    }
}

fn trimmed(writing: &Grid) -> Option<Grid> {
    Some(writing.cropped(&Area::around(writing.above(0.0))?, 0))
}

/// The writing with strokes as wide as MNIST's, if they are much thinner.
fn thickened(writing: &Grid) -> Option<Grid> {
    // A stroke's area is its width times its length, and its outline is twice its length.
    let slope = |row: usize, column: usize| {
        let before = |at: usize| at.wrapping_sub(1);
        let here = writing.at(row, column);
        (here - writing.at(before(row), column)).hypot(here - writing.at(row, before(column)))
    };
    let outline: f32 = Grid::new(writing.height + 1, writing.width + 1, slope).values.iter().sum();
    let stroke = 2.0 * writing.values.iter().sum::<f32>() / outline;
    let side = writing.longer_side() as f32;
    if stroke > 0.7 * STROKE * side {
        return None;
    }
    let growth = (STROKE * side - stroke) / (2.0 * (1.0 - STROKE));
    let whole = Area { rows: 0..writing.height, columns: 0..writing.width };
    let mut grown = writing.cropped(&whole, growth.ceil() as usize + 1).distances(0.0);
    grown.values.iter_mut().for_each(|value| *value = (growth + 0.5 - *value).clamp(0.0, 1.0));
    trimmed(&grown)
}

fn bytes(picture: &Grid, white: f32) -> Vec<u8> {
    picture.values.iter().map(|value| (value / white * 255.0).round() as u8).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::mnist;

    #[test]
    fn all_of_mnist_counts_as_prepared() {
        for digits in [mnist::training(), mnist::test()] {
            for index in 0..digits.len() {
                let at = |row, column| digits.values.get(index * 784 + row * 28 + column) / 255.0;
                assert!(is_prepared(&Grid::new(28, 28, at)), "digit {index}");
            }
        }
    }
}
