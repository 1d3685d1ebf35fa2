//! Turns tensors into small pictures that live inside the page.

use std::io::Cursor;

use base64::Engine;
use image::{ImageFormat, Rgba, RgbaImage, imageops};
use motenet_core::model::Shape;

/// Larger pictures are shrunk to this, to keep the page small.
const LONGEST_SIDE: u32 = 48;

/// A sample, stretched from black to white. Three channels are colours; others are averaged.
pub fn of_sample(values: &[f32], shape: Shape) -> String {
    let stretch = stretch(values);
    let level = |value: f32| (255.0 * stretch(value)) as u8;
    draw(values, shape, |position| match *position {
        [red, green, blue] => [level(red), level(green), level(blue), 255],
        _ => [level(mean(position)), level(mean(position)), level(mean(position)), 255],
    })
}

/// Signed values: blue above zero, orange below, and clear at zero. Channels are averaged.
pub fn of_signed(values: &[f32], shape: Shape, largest: f32) -> String {
    draw(values, shape, |position| {
        let strength = (255.0 * mean(position).abs() / largest) as u8;
        if mean(position) > 0.0 { [37, 125, 235, strength] } else { [235, 104, 26, strength] }
    })
}

/// The first few channels of a signal, one below another, as SVG lines in a square of 100.
pub fn traces(values: &[f32], shape: Shape) -> Vec<String> {
    let (level, lanes) = (stretch(values), shape.channels.min(6));
    let trace = |channel: usize| {
        let point = |time: usize| {
            let depth = channel as f32 + 1.0 - level(values[time * shape.channels + channel]);
            let [x, y] = [time as f32 / (shape.width - 1) as f32, depth / lanes as f32];
            format!("{:.1},{:.1} ", 100.0 * x, 100.0 * y)
        };
        (0..shape.width).step_by(shape.width.div_ceil(100)).map(point).collect()
    };
    (0..lanes).map(trace).collect()
}

/// Takes the lowest of `values` to 0, and the highest to 1.
fn stretch(values: &[f32]) -> impl Fn(f32) -> f32 {
    let low = values.iter().copied().fold(f32::INFINITY, f32::min);
    let high = values.iter().copied().fold(low, f32::max);
    move |value| (value - low) / (high - low).max(f32::MIN_POSITIVE)
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

/// Gives a PNG as a `data:` URL.
fn draw(values: &[f32], shape: Shape, colour: impl Fn(&[f32]) -> [u8; 4]) -> String {
    let (width, height) = (shape.width as u32, shape.height as u32);
    let mut picture = RgbaImage::from_fn(width, height, |x, y| {
        let start = (y * width + x) as usize * shape.channels;
        Rgba(colour(&values[start..start + shape.channels]))
    });
    let shrink = width.max(height).div_ceil(LONGEST_SIDE);
    if shrink > 1 {
        picture = imageops::thumbnail(&picture, width.div_ceil(shrink), height.div_ceil(shrink));
    }
    let mut png = Cursor::new(Vec::new());
    picture.write_to(&mut png, ImageFormat::Png).expect("writing to memory cannot fail");
    let text = base64::engine::general_purpose::STANDARD.encode(png.into_inner());
    format!("data:image/png;base64,{text}")
}
