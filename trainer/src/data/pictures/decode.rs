//! Decodes PNG, JPEG, BMP and PGM files, the right way up and within bounds.

use std::path::Path;
use std::sync::Mutex;

use image::error::{LimitError, LimitErrorKind};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, ImageResult, Limits};

use crate::table::grouped;
use crate::{Error, Result, memory};

/// Enough for a phone's 108 megapixels.
const MAX_PIXELS: u64 = 120_000_000;
/// JPEG's own limit.
const MAX_SIDE: u32 = 65_535;
/// For a PNG's colour profile and text, which are compressed too.
const MAX_METADATA_BYTES: u64 = 32 << 20;
/// Beside the picture itself: a JPEG's coefficients, or the copies that preparing it makes.
const WORKING_BYTES_A_PIXEL: u64 = 8;
/// Larger pictures are held one at a time, however many threads there are.
const LARGE_PIXELS: u64 = 1 << 24;

/// Gives `prepare` the picture, and whether it had to be turned.
pub fn with<T>(path: &Path, prepare: impl FnOnce(DynamicImage, bool) -> T) -> Result<T> {
    static LARGE: Mutex<()> = Mutex::new(());
    let decode = || {
        let (decoder, orientation) = open(path)?;
        let pixels = pixels(&decoder);
        let _lock = (pixels > LARGE_PIXELS).then(|| LARGE.lock());
        memory::afford((decoder.total_bytes() + WORKING_BYTES_A_PIXEL * pixels) as usize)?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        picture.apply_orientation(orientation);
        Ok(prepare(picture, orientation != Orientation::NoTransforms))
    };
    decode().map_err(|error| unreadable(path, error))
}

/// A picture's height and width when it is the right way up, and whether it has 16 bits, from its
/// header alone.
pub fn header(path: &Path) -> Result<([usize; 2], bool)> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let (decoder, orientation) = open(path).map_err(|error| unreadable(path, error))?;
    let (width, height) = decoder.dimensions();
    let size = match orientation {
        Rotate90 | Rotate90FlipH | Rotate270 | Rotate270FlipH => [width, height],
        _ => [height, width],
    };
    let colour = decoder.color_type();
    let is_deep = colour.bytes_per_pixel() > colour.channel_count() && !colour.has_alpha();
    Ok((size.map(|side| side as usize), is_deep))
}

fn open(path: &Path) -> ImageResult<(impl ImageDecoder, Orientation)> {
    let mut limits = Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE), Some(MAX_SIDE));
    limits.max_alloc = Some(MAX_METADATA_BYTES);
    let mut reader = ImageReader::open(path)?.with_guessed_format()?;
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    if pixels(&decoder) > MAX_PIXELS {
        return Err(ImageError::Limits(LimitError::from_kind(LimitErrorKind::DimensionError)));
    }
    let orientation = decoder.orientation()?;
    Ok((decoder, orientation))
}

fn pixels(decoder: &impl ImageDecoder) -> u64 {
    let (width, height) = decoder.dimensions();
    u64::from(width) * u64::from(height)
}

fn unreadable(path: &Path, error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(_) => {
            Error::in_file(path, "it is not a PNG, JPEG, BMP or PGM picture")
                .fix("save it as one of those")
        }
        ImageError::Limits(_) => {
            let [pixels, side] = [MAX_PIXELS as usize, MAX_SIDE as usize].map(grouped);
            let cause = format!("it passes the limit of {pixels} pixels, or of {side} on a side");
            Error::in_file(path, cause).fix("make it smaller")
        }
        error => Error::in_file(path, format!("the picture cannot be read: {error}")),
    }
}
