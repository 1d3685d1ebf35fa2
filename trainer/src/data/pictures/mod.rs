//! PNG and JPEG files, and what makes them a model's input.

mod grid;
mod handwriting;
mod ink;
pub(super) mod recognise;

use std::path::Path;

use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, ImageResult, Limits};
use motenet_core::meaning::{Scaling, Source};
use motenet_core::model::Shape;

use super::answers::{Answers, Names};
use super::folders::{ClassFile, read_each};
use super::{Found, Options, Values, stream};
use crate::network::Interface;
use crate::{Error, Result};

/// The extensions of pictures in a folder. Those that cannot be read are refused, not passed over.
pub(super) const EXTENSIONS: [&str; 10] =
    ["png", "jpg", "jpeg", "jfif", "bmp", "gif", "tif", "tiff", "webp", "heic"];
/// The longer side that pictures are reduced to, unless a size is given.
const USUAL_SIDE: usize = 32;
/// Twice the largest phone cameras' pictures.
const MAX_PICTURE_BYTES: u64 = 384 << 20;

/// A picture as a model's raw input.
pub(super) struct Prepared {
    pub pixels: Vec<u8>,
    /// What was done to it, in order.
    pub steps: Vec<String>,
}

/// Whether a file that starts so is a picture, in any format.
pub(super) fn is_picture(magic: &[u8]) -> bool {
    // Some formats' marks are letters that a table's header may start with.
    image::guess_format(magic).is_ok()
        && !magic.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\t'..=b'\r'))
}

fn decoder(path: &Path) -> ImageResult<impl ImageDecoder> {
    let decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_PICTURE_BYTES);
    limits.reserve(decoder.total_bytes())?;
    Ok(decoder)
}

/// Reads a picture the right way up, and says whether it had to be turned.
fn open(path: &Path) -> Result<(DynamicImage, bool)> {
    let decode = || {
        let mut decoder = decoder(path)?;
        let orientation = decoder.orientation()?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        picture.apply_orientation(orientation);
        Ok((picture, orientation != Orientation::NoTransforms))
    };
    decode().map_err(|error| unreadable(path, error))
}

/// A picture's height and width when it is the right way up, from its header alone.
fn upright_size(path: &Path) -> ImageResult<[usize; 2]> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let mut decoder = decoder(path)?;
    let (width, height) = decoder.dimensions();
    let size = match decoder.orientation()? {
        Rotate90 | Rotate90FlipH | Rotate270 | Rotate270FlipH => [width, height],
        _ => [height, width],
    };
    Ok(size.map(|side| side as usize))
}

fn unreadable(path: &Path, error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(_) => {
            Error::in_file(path, "it is not a PNG or JPEG picture").fix("save it as one of those")
        }
        ImageError::Limits(_) => {
            let most = MAX_PICTURE_BYTES >> 20;
            Error::in_file(path, format!("its pixels need over {most} MiB")).fix("make it smaller")
        }
        error => Error::in_file(path, format!("the picture cannot be read: {error}")),
    }
}

/// Reads a picture and prepares it as the model asks.
pub(super) fn prepare(path: &Path, shape: Shape, source: Source) -> Result<Prepared> {
    if shape.height == 1 || ![1, 3].contains(&shape.channels) {
        let cause = format!("it is a picture, but the model takes {shape} values");
        return Err(Error::in_file(path, cause).fix("give it a CSV file or a .npy array"));
    }
    let (picture, turned) = open(path)?;
    let mut steps = Vec::from_iter(turned.then(|| "turned upright".to_owned()));
    let pixels = match source {
        Source::Handwriting if shape.channels == 1 => {
            handwriting::prepare(picture, shape, &mut steps).ok_or_else(|| {
                Error::in_file(path, "the picture is blank: there is no writing to be found in it")
                    .fix("write one character, in ink that stands out from the paper")
            })?
        }
        _ => resize(picture, shape, &mut steps),
    };
    Ok(Prepared { pixels, steps })
}

fn resize(mut picture: DynamicImage, shape: Shape, steps: &mut Vec<String>) -> Vec<u8> {
    if picture.has_alpha() {
        picture = on_paper(picture, u8::MAX);
    }
    let (width, height) = (picture.width(), picture.height());
    let (new_width, new_height) = (shape.width as u32, shape.height as u32);
    if (width, height) != (new_width, new_height) {
        steps.push(format!("resized from {width}x{height} to {new_width}x{new_height}"));
        // Averaging blocks is quick, and a few times the final size it loses nothing.
        if width > 4 * new_width && height > 4 * new_height {
            picture = picture.thumbnail_exact(4 * new_width, 4 * new_height);
        }
        picture = picture.resize_exact(new_width, new_height, FilterType::Triangle);
    }
    if shape.channels == 3 {
        return picture.into_rgb8().into_raw();
    }
    steps.extend(picture.color().has_color().then(|| "made grey".to_owned()));
    picture.into_luma8().into_raw()
}

/// Lays a picture that has transparency on paper of this brightness.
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
    let is_picture = matches!(interface.source, Source::Picture | Source::Handwriting);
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
pub(super) fn for_training(files: &[ClassFile], options: &Options) -> Result<Found> {
    let [height, width] = options.size.map_or_else(|| usual_size(files), Ok)?;
    let channels = if options.colour == Some(false) { 1 } else { 3 };
    let mut shape = Shape::image(height, width, channels);
    let mut pixels =
        read_all(files, shape, |path| Ok(resize(open(path)?.0, shape, &mut Vec::new())))?;
    let is_grey = |&[red, green, blue]: &[u8; 3]| red == green && green == blue;
    if options.colour.is_none() && pixels.as_chunks().0.iter().all(is_grey) {
        pixels = pixels.iter().copied().step_by(3).collect();
        shape.channels = 1;
    }
    let mut found = labelled(files, shape, pixels.into());
    found.source = Some(recognise::kind_of_picture(&found.values, shape));
    found.resizable = true;
    Ok(found)
}

/// Reads pictures as an existing model asks.
pub(super) fn for_model(files: &[ClassFile], interface: &Interface, shape: Shape) -> Result<Found> {
    let pixels = read_all(files, shape, |path| Ok(prepare(path, shape, interface.source)?.pixels))?;
    Ok(labelled(files, shape, in_model_range(pixels, interface)))
}

fn read_all(
    files: &[ClassFile],
    shape: Shape,
    read: impl Fn(&Path) -> Result<Vec<u8>> + Sync + Send,
) -> Result<Vec<u8>> {
    let mut pixels = Vec::new();
    stream::reserve(&mut pixels, files.len().saturating_mul(shape.values())).map_err(|error| {
        Error::new(format!("the pictures cannot be loaded: {error}")).fix("give a smaller `size`")
    })?;
    for files in files.chunks(1024) {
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

/// The middling height and width of some of the pictures, reduced if they are large.
fn usual_size(files: &[ClassFile]) -> Result<[usize; 2]> {
    let size = |file: &ClassFile| upright_size(&file.path).map_err(|e| unreadable(&file.path, e));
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
