//! Picture files, and what makes them a model's input.

pub mod decode;
mod grid;
mod handwriting;
mod ink;

use std::path::Path;

use image::DynamicImage;
use image::imageops::FilterType;
use motenet_core::meaning::Scaling;
use motenet_core::model::Shape;

use super::Values;
use super::files::read_each;
use crate::network::Interface;
use crate::{Error, Result, limits};

pub const DEEP_WHITE: f32 = u16::MAX as f32;
/// Pictures are read in parallel in batches of this size, to bound the memory held twice.
const BATCH_VALUES: usize = 4 << 20;

/// What was done to a picture, in order.
type Log = Vec<String>;

/// What pictures are made into.
#[derive(Clone, Copy)]
pub struct Format {
    pub shape: Shape,
    pub is_handwriting: bool,
    /// Whether pixels have 16 bits.
    pub is_deep: bool,
    /// The brightness of transparent parts.
    pub paper: u8,
}

/// Whether a grey picture, with pixels from 0 to 1, is cropped and centred as MNIST's are.
pub fn is_handwriting(shape: Shape, pixel: impl Fn(usize) -> f32) -> bool {
    handwriting::is_prepared(&grid::Grid::new(shape.height, shape.width, |row, column| {
        pixel(row * shape.width + column)
    }))
}

/// Reads pictures as a model's raw inputs. Also says what was done to the last.
pub fn read_all(paths: &[&Path], format: Format) -> Result<(Values, Log)> {
    let size = format.shape.values();
    let no_room = |error| {
        Error::new(format!("the pictures cannot be loaded: {error}")).fix("give a smaller `size`")
    };
    limits::check_bytes(paths.len().saturating_mul(size)).map_err(no_room)?;
    let (mut values, mut last) = (Values::default(), Log::new());
    for paths in paths.chunks((BATCH_VALUES / size).max(1)) {
        for (pixels, log) in read_each(paths, |path| read(path, format))? {
            values.append(pixels).map_err(no_room)?;
            last = log;
        }
    }
    Ok((values, last))
}

fn read(path: &Path, format: Format) -> Result<(Values, Log)> {
    let shape = format.shape;
    if shape.height == 1 || ![1, 3].contains(&shape.channels) {
        let cause = format!("it is a picture, but the model takes {shape} values");
        return Err(Error::in_file(path, cause).fix("give it a CSV file or a .npy array"));
    }
    let mut log = Log::new();
    let pixels = decode::with(path, |picture, turned| {
        log.extend(turned.then(|| "turned upright".to_owned()));
        if format.is_handwriting {
            return handwriting::prepare(picture, shape, &mut log).map(Values::from);
        }
        Some(resize(picture, format, &mut log))
    })?;
    pixels.map(|pixels| (pixels, log)).ok_or_else(|| {
        Error::in_file(path, "the picture is blank: there is no writing to be found in it")
            .fix("write one character, in ink that stands out from the paper")
    })
}

fn resize(
    mut picture: DynamicImage,
    Format { shape, is_deep, paper, .. }: Format,
    log: &mut Log,
) -> Values {
    if picture.has_alpha() {
        picture = on_paper(picture, paper);
    }
    let (width, height) = (picture.width(), picture.height());
    let (new_width, new_height) = (shape.width as u32, shape.height as u32);
    if (width, height) != (new_width, new_height) {
        log.push(format!("resized from {width}x{height} to {new_width}x{new_height}"));
        // A box filter is quick, and loses nothing down to a few times the final size.
        if width > 4 * new_width || height > 4 * new_height {
            picture = picture.thumbnail_exact(width.min(4 * new_width), height.min(4 * new_height));
        }
        picture = picture.resize_exact(new_width, new_height, FilterType::Triangle);
    }
    log.extend(
        (shape.channels == 1 && picture.color().has_color()).then(|| "made grey".to_owned()),
    );
    let floats = |pixels: Vec<u16>| Values::Floats(pixels.into_iter().map(f32::from).collect());
    match (shape.channels, is_deep) {
        (3, false) => picture.into_rgb8().into_raw().into(),
        (_, false) => picture.into_luma8().into_raw().into(),
        (3, true) => floats(picture.into_rgb16().into_raw()),
        (_, true) => floats(picture.into_luma16().into_raw()),
    }
}

/// Alpha-blends a picture onto a background of this brightness.
fn on_paper(picture: DynamicImage, paper: u8) -> DynamicImage {
    let mut picture = picture.into_rgba8();
    for [colour @ .., alpha] in picture.as_chunks_mut::<4>().0 {
        let (cover, paper) = (u32::from(*alpha), u32::from(paper));
        for value in colour {
            *value = ((u32::from(*value) * cover + paper * (255 - cover) + 127) / 255) as u8;
        }
    }
    DynamicImage::from(picture).into_rgb8().into()
}

/// Takes 8-bit pixels to the raw range of a model that was trained on arrays, such as `0..=1`. A
/// picture that lies in that range already is left as it is.
pub fn in_model_range(pixels: Values, shape: Shape, interface: &Interface) -> Values {
    let (Values::Bytes(bytes), &[Scaling { low, high, .. }, ..]) =
        (&pixels, &interface.input_scaling[..])
    else {
        return pixels;
    };
    if !interface.source.is_picture() || !(high - low).is_finite() || (low, high) == (0.0, 255.0) {
        return pixels;
    }
    let raw = bytes.chunks(shape.values()).flat_map(|picture| {
        let fits =
            low == 0.0 && high < 255.0 && picture.iter().all(|&pixel| f32::from(pixel) <= high);
        picture.iter().map(move |&pixel| {
            if fits { pixel.into() } else { low + f32::from(pixel) / 255.0 * (high - low) }
        })
    });
    Values::Floats(raw.collect())
}
