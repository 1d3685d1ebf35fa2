//! Measures how well `small` reads MNIST's first 200 test digits once they are redrawn as a
//! drawing and as a phone's photo, and times their preparation.

use std::time::Instant;

use image::imageops::{self, FilterType};
use image::{GrayImage, Luma, Rgb, RgbImage};
use motenet::data::{self, Targets};
use motenet::predict::{self, Prediction};
use motenet::recipe::Recipe;
use motenet::train::Settings;
use motenet::{Result, pipeline};

const DIGITS: usize = 200;
const WIDTH: u32 = 640;
const HEIGHT: u32 = 480;

/// The digit's ink, enlarged 6 to 14 times and placed anywhere on the page.
fn enlarged(digit: &GrayImage, random: &mut fastrand::Rng) -> GrayImage {
    let side = random.u32(6 * 28..=14 * 28);
    let mut page = GrayImage::new(WIDTH, HEIGHT);
    let (x, y) = (random.u32(..=WIDTH - side), random.u32(..=HEIGHT - side));
    let large = imageops::resize(digit, side, side, FilterType::CatmullRom);
    imageops::replace(&mut page, &large, x.into(), y.into());
    page
}

fn drawing(ink: &GrayImage, _: &mut fastrand::Rng) -> RgbImage {
    RgbImage::from_fn(WIDTH, HEIGHT, |x, y| Rgb([255 - ink[(x, y)][0]; 3]))
}

/// A blue pen line along the strokes' middles, on grainy paper that darkens across the page and
/// has a shadow over one side.
fn photo(ink: &GrayImage, random: &mut fastrand::Rng) -> RgbImage {
    let line = imageops::blur(&thinned(ink), 1.5);
    let (sin, cos) = (random.f32() * std::f32::consts::TAU).sin_cos();
    let edge = 300.0 * (random.f32() - 0.5);
    RgbImage::from_fn(WIDTH, HEIGHT, |x, y| {
        let along = (x as f32 - 320.0) * cos + (y as f32 - 240.0) * sin;
        let light = (0.85 - along / 3000.0) * (0.85 - 0.15 * ((along - edge) / 20.0).tanh());
        let cover = (f32::from(line[(x, y)][0]) / 70.0).min(1.0);
        let grain = 12.0 * (random.f32() - 0.5);
        let mix =
            |(paper, pen): (f32, f32)| (light * (paper + (pen - paper) * cover) + grain) as u8;
        Rgb([(225.0, 40.0), (220.0, 50.0), (205.0, 110.0)].map(mix))
    })
}

/// Peels the strokes down to lines one pixel wide, as Zhang and Suen do.
fn thinned(ink: &GrayImage) -> GrayImage {
    const RING: [(i32, i32); 8] =
        [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)];
    let mut line = GrayImage::from_fn(WIDTH, HEIGHT, |x, y| Luma([255 * (ink[(x, y)][0] / 128)]));
    let inked = line.enumerate_pixels().filter(|(_, _, pixel)| pixel[0] > 0);
    let mut inked: Vec<(u32, u32)> = inked.map(|(x, y, _)| (x, y)).collect();
    loop {
        let before = inked.len();
        for side in [0, 4] {
            let is_outer = |&mut (x, y): &mut (u32, u32)| {
                let ring = RING.map(|(right, down)| {
                    let [x, y] = [x.wrapping_add_signed(right), y.wrapping_add_signed(down)];
                    line.get_pixel_checked(x, y).is_some_and(|pixel| pixel[0] > 0)
                });
                let at = |index: usize| ring[(index + side) % 8];
                (2..=6).contains(&(0..8).filter(|&index| at(index)).count())
                    && (0..8).filter(|&index| !at(index) && at(index + 1)).count() == 1
                    && !(at(2) && at(4) && (at(0) || at(6)))
            };
            let outer: Vec<(u32, u32)> = inked.extract_if(.., is_outer).collect();
            outer.into_iter().for_each(|place| line[place] = Luma([0]));
        }
        if inked.len() == before {
            return line;
        }
    }
}

fn main() -> Result<()> {
    let (data, recipe) = (data::mnist(), Recipe::load("small")?);
    let graph = recipe.graph_for(&data)?;
    let folder = tempfile::tempdir().map_err(motenet::Error::new)?;
    let Targets::Classes(classes) = &data.test.targets else { unreachable!("MNIST has classes") };
    let model = |seed| {
        let settings = Settings { seed, ..recipe.train.clone() };
        pipeline::fit(graph.model(), &data, &settings).map(|fitted| fitted.model)
    };
    let models = (1..=5).map(model).collect::<Result<Vec<_>>>()?;

    type Style = fn(&GrayImage, &mut fastrand::Rng) -> RgbImage;
    for (name, style) in [("drawing.png", drawing as Style), ("photo.jpg", photo)] {
        let (path, mut random) = (folder.path().join(name), fastrand::Rng::with_seed(1));
        let (mut right, mut seconds) = ([0; 5], 0.0);
        for (index, &class) in classes.iter().enumerate().take(DIGITS) {
            let pixel =
                |x, y| Luma([data.test.values.get(index * 784 + (28 * y + x) as usize) as u8]);
            let ink = enlarged(&GrayImage::from_fn(28, 28, pixel), &mut random);
            style(&ink, &mut random).save(&path).map_err(motenet::Error::new)?;
            let start = Instant::now();
            let inputs = data::inputs_for(&path, &data.interface, data.test.shape)?;
            seconds += start.elapsed().as_secs_f64();
            for (model, right) in models.iter().zip(&mut right) {
                let answers = model.run(&predict::tensors(model, &inputs.values)?);
                let classes = Prediction::each(model, &answers).map(|one| one.class());
                *right += classes.filter(|&found| found == class as usize).count();
            }
        }
        right.sort_unstable();
        let [least, _, median, _, most] = right.map(|right| 100.0 * right as f64 / DIGITS as f64);
        let millis = 1e3 * seconds / DIGITS as f64;
        println!("{name:12} {median:.1}% ({least:.1} to {most:.1}), {millis:.1} ms a picture");
    }
    Ok(())
}
