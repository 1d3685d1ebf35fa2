//! PNG and JPEG files, and what makes them a model's input.

mod decode;
mod grid;
mod handwriting;
mod ink;
pub(super) mod recognise;

use std::path::Path;

use image::DynamicImage;
use image::imageops::FilterType;
use motenet_core::meaning::{Scaling, Source};
use motenet_core::model::Shape;

use super::answers::{Answers, Names};
use super::folders::{ClassFile, read_each};
use super::{DataOptions, Found, Values};
use crate::network::Interface;
use crate::{Error, Result, limits};

/// The extensions of pictures in a folder. Those that cannot be read are refused, not passed over.
pub(super) const EXTENSIONS: [&str; 10] =
    ["png", "jpg", "jpeg", "jfif", "bmp", "gif", "tif", "tiff", "webp", "heic"];
/// The longer side that pictures are reduced to, unless a size is given.
const USUAL_SIDE: usize = 32;
/// Pictures are read in parallel in batches of this size, to bound the memory held twice.
const BATCH_BYTES: usize = 16 << 20;

/// What was done to a picture, in order.
type Log = Vec<String>;

/// Whether a file with these first bytes is a picture, in any format.
pub(super) fn is_picture(magic: &[u8]) -> bool {
    // Some formats' magic bytes are letters that a table's header may start with.
    image::guess_format(magic).is_ok()
        && !magic.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\t'..=b'\r'))
}

/// Reads a picture as a model's raw input.
pub fn prepare(path: &Path, shape: Shape, source: Source, log: &mut Log) -> Result<Vec<u8>> {
    if shape.height == 1 || ![1, 3].contains(&shape.channels) {
        let cause = format!("it is a picture, but the model takes {shape} values");
        return Err(Error::in_file(path, cause).fix("give it a CSV file or a .npy array"));
    }
    let pixels = decode::with(path, |picture, turned| {
        log.extend(turned.then(|| "turned upright".to_owned()));
        match source {
            Source::Handwriting if shape.channels == 1 => handwriting::prepare(picture, shape, log),
            _ => Some(resize(picture, shape, log)),
        }
    })?;
    pixels.ok_or_else(|| {
        Error::in_file(path, "the picture is blank: there is no writing to be found in it")
            .fix("write one character, in ink that stands out from the paper")
    })
}

fn resize(mut picture: DynamicImage, shape: Shape, log: &mut Log) -> Vec<u8> {
    if picture.has_alpha() {
        picture = on_paper(picture, u8::MAX);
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
    if shape.channels == 3 {
        return picture.into_rgb8().into_raw();
    }
    log.extend(picture.color().has_color().then(|| "made grey".to_owned()));
    picture.into_luma8().into_raw()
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

/// Takes 8-bit pixels to the raw range that a model was trained on, such as `0..=1`.
pub(super) fn in_model_range(pixels: Vec<u8>, interface: &Interface) -> Values {
    let is_picture = interface.source.is_picture();
    match interface.input_scaling[..] {
        [Scaling { low, high, .. }, ..]
            if is_picture && (high - low).is_finite() && (low, high) != (0.0, 255.0) =>
        {
            let raw = |&pixel: &u8| low + f32::from(pixel) / 255.0 * (high - low);
            Values::Floats(pixels.iter().map(raw).collect())
        }
        _ => Values::Bytes(pixels),
    }
}

/// Reads pictures for a new model. They keep their colour if any has some.
pub(super) fn for_training(files: &[ClassFile], options: &DataOptions) -> Result<Found> {
    let [height, width] = options.size.map_or_else(|| usual_size(files), Ok)?;
    let channels = if options.colour == Some(false) { 1 } else { 3 };
    let mut shape = Shape::image(height, width, channels);
    let resized = |picture, _| resize(picture, shape, &mut Vec::new());
    let mut pixels = read_all(files, shape, |path| decode::with(path, resized))?;
    let is_grey = |&[red, green, blue]: &[u8; 3]| red == green && green == blue;
    if options.colour.is_none() && pixels.as_chunks().0.iter().all(is_grey) {
        let mut channel = (0..3).cycle();
        pixels.retain(|_| channel.next() == Some(0));
        pixels.shrink_to_fit();
        shape.channels = 1;
    }
    let mut found = labelled(files, shape, pixels.into());
    found.details.source = Some(recognise::kind_of_picture(&found.values, shape));
    Ok(found)
}

/// Reads pictures as an existing model asks.
pub(super) fn for_model(files: &[ClassFile], interface: &Interface, shape: Shape) -> Result<Found> {
    let pixels =
        read_all(files, shape, |path| prepare(path, shape, interface.source, &mut vec![]))?;
    Ok(labelled(files, shape, in_model_range(pixels, interface)))
}

fn read_all(
    files: &[ClassFile],
    shape: Shape,
    read: impl Fn(&Path) -> Result<Vec<u8>> + Sync + Send,
) -> Result<Vec<u8>> {
    let mut pixels = Vec::new();
    limits::reserve(&mut pixels, files.len().saturating_mul(shape.values())).map_err(|error| {
        Error::new(format!("the pictures cannot be loaded: {error}")).fix("give a smaller `size`")
    })?;
    for files in files.chunks((BATCH_BYTES / shape.values()).max(1)) {
        read_each(files, |file| read(&file.path))?.iter().for_each(|one| pixels.extend(one));
    }
    Ok(pixels)
}

fn labelled(files: &[ClassFile], shape: Shape, values: Values) -> Found {
    let mut classes = Names::default();
    files.iter().for_each(|file| classes.push(&file.class));
    let parts = files.iter().map(|file| file.part).collect();
    Found { parts, ..Found::new(shape, values, Answers::Names(classes)) }
}

/// The median height and width of some of the pictures, reduced if they are large.
fn usual_size(files: &[ClassFile]) -> Result<[usize; 2]> {
    let size = |file: &ClassFile| decode::upright_size(&file.path);
    let sizes = files.iter().step_by(files.len().div_ceil(100)).map(size);
    let sizes: Vec<[usize; 2]> = sizes.collect::<Result<_>>()?;
    let size = [0, 1].map(|axis| {
        let mut sides: Vec<usize> = sizes.iter().map(|size| size[axis]).collect();
        sides.sort_unstable();
        sides[sides.len() / 2]
    });
    let longer = size[0].max(size[1]).max(USUAL_SIDE);
    Ok(size.map(|side| (side * USUAL_SIDE).div_ceil(longer).max(2)))
}
