use std::io::Cursor;

use image::{DynamicImage, GrayImage, ImageFormat, Luma, Rgb, RgbImage, Rgba, RgbaImage};
use motenet_core::meaning::Source;

use super::*;
use crate::data::{Inputs, Values, inputs_for, mnist};

fn encoded(picture: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn prepared(file: &[u8]) -> crate::Result<Inputs> {
    let digits = mnist::test().select(0..50);
    let interface = Dataset::split(digits, 1).unwrap().interface;
    inputs_for(&Scratch::new().write("picture", file), &interface, Shape::image(28, 28, 1))
}

/// Whether a place is on an L that is 80 high and 40 wide, off the centre of its page.
fn on_letter(x: u32, y: u32, stroke: u32) -> bool {
    let (x, y) = (x.wrapping_sub(130), y.wrapping_sub(20));
    x < 40 && y < 80 && (x < stroke || y >= 80 - stroke)
}

fn distance(a: &Values, b: &Values) -> f32 {
    let sum = |value: &dyn Fn(usize) -> f32| (0..a.len()).map(value).sum::<f32>();
    sum(&|at| (a.get(at) - b.get(at)).abs()) / sum(&|at| a.get(at))
}

#[test]
fn a_folder_of_pictures_takes_one_size_and_keeps_colour_only_if_it_has_some() {
    for (blue, channels) in [(200, 1), (0, 3)] {
        let folder = Scratch::new();
        for number in 0..5 {
            let light = RgbImage::from_pixel(64 + number, 48, Rgb([200, 200, blue]));
            folder.write(&format!("light/{number}.png"), encoded(light, ImageFormat::Png));
            let dark = GrayImage::from_pixel(64, 48, Luma([40]));
            folder.write(&format!("dark/{number}.JPG"), encoded(dark, ImageFormat::Jpeg));
        }
        folder.write("dark/Thumbs.db", [0]);
        let data = loaded(folder.path()).dataset;
        assert_eq!(data.train.shape, Shape::image(24, 32, channels));
        assert_eq!(data.interface.source, Source::Picture);
        let corners = all_rows(&data).into_iter().map(|(label, pixels)| (label, pixels[0]));
        assert_eq!(Vec::from_iter(corners), [("dark".into(), 40.0), ("light".into(), 200.0)]);
        let again = load_for(&folder.path(), &data.interface, data.train.shape).unwrap();
        assert_eq!(rows(&again, &data.interface.labels)[9], all_rows(&data)[1]);
        folder.write("dark/5.png", &encoded(GrayImage::new(99, 99), ImageFormat::Png)[..50]);
        let result = load(&Schema::new(folder.path()), 1);
        assert_refused(result, "5.png: the picture cannot be read");
    }
}

#[test]
fn mnists_own_pictures_pass_unchanged() {
    let digits = mnist::test();
    let Values::Bytes(pixels) = &digits.values else { panic!("pixels are bytes") };
    let (folder, shape) = (Scratch::new(), digits.shape);
    let interface = Dataset::split(digits.select(0..50), 1).unwrap().interface;
    for (index, pixels) in pixels.chunks(784).enumerate().step_by(97) {
        let file = encoded(GrayImage::from_raw(28, 28, pixels.into()).unwrap(), ImageFormat::Png);
        let inputs = inputs_for(&folder.write("digit.png", file), &interface, shape).unwrap();
        assert!(inputs.values == pixels.to_vec().into(), "digit {index}: {:?}", inputs.preparation);
    }
}

#[test]
fn one_letter_gives_one_input_however_it_is_drawn() {
    let drawn = |stroke, ink: [u8; 4], paper: fn(u32, u32) -> [u8; 4]| {
        RgbaImage::from_fn(200, 150, |x, y| {
            Rgba(if on_letter(x, y, stroke) { ink } else { paper(x, y) })
        })
    };
    let png = |picture: RgbaImage| encoded(picture, ImageFormat::Png);
    let (black, white) = ([0, 0, 0, 255], [255; 4]);
    let shadowed = |x: u32, y: u32| {
        let light = (220 - x / 3 - y / 5) / if x + y > 190 { 2 } else { 1 };
        let speck = u32::from(x / 2 == 10 && y / 2 == 60);
        [light * (1 - speck), light * (1 - speck), light * (1 - speck), 255]
            .map(|value| value as u8)
    };
    let clouded = |x: u32, y: u32| {
        let shade = 130.0 * (-(x as f32 - 90.0).hypot(y as f32 - 70.0).powi(2) / 1200.0).exp();
        [230 - shade as u8, 230 - shade as u8, 230 - shade as u8, 255]
    };
    // EXIF's orientation 6 says that the picture must be turned clockwise.
    let exif = b"\xFF\xE1\x00\x22Exif\0\0MM\0\x2A\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let sideways = DynamicImage::from(drawn(10, black, |_, _| [200; 4])).rotate270().into_rgb8();
    let jpeg = encoded(sideways, ImageFormat::Jpeg);

    let plain = prepared(&png(drawn(10, black, |_, _| [255; 4]))).unwrap().values;
    let inked = |row: usize| (0..28).any(|column| plain.get(row * 28 + column) > 0.0);
    assert_eq!((0..28).filter(|&row| inked(row)).count(), 20);
    let others = [
        ("chalk", png(drawn(10, white, |_, _| [20, 60, 20, 255]))),
        ("black on nothing", png(drawn(10, black, |_, _| [0; 4]))),
        ("white on nothing", png(drawn(10, white, |_, _| [255, 255, 255, 0]))),
        ("shadowed", png(drawn(10, [10, 10, 40, 255], shadowed))),
        ("thin", png(drawn(1, black, |_, _| [255; 4]))),
        ("clouded", png(drawn(1, [120, 120, 120, 255], clouded))),
        ("sideways", [&jpeg[..2], exif, &jpeg[2..]].concat()),
    ];
    for (name, file) in others {
        let distance = distance(&plain, &prepared(&file).unwrap().values);
        assert!(distance < 0.25, "{name}: {distance}");
    }
}

#[test]
fn blank_pictures_and_unknown_formats_are_named() {
    let mut random = fastrand::Rng::with_seed(1);
    let paper = GrayImage::from_fn(200, 150, |x, _| Luma([120 + x as u8 / 3 + random.u8(..12)]));
    let blanks = [
        encoded(paper, ImageFormat::Jpeg),
        encoded(RgbaImage::new(50, 50), ImageFormat::Png),
        encoded(GrayImage::new(28, 28), ImageFormat::Png),
        encoded(GrayImage::new(1, 1), ImageFormat::Png),
    ];
    blanks.iter().for_each(|file| assert_refused(prepared(file), "the picture is blank"));
    assert_refused(prepared(b"GIF89a\x01\0\x01\0\0\0\0"), "not a PNG, JPEG, BMP or PGM");
    assert_refused(prepared(b"\0\0\0\x18ftypheic"), "its format is unknown");
}

#[test]
fn a_tight_crop_gives_the_same_input_as_a_whole_page() {
    let ring = |side: u32, ink: u8| {
        let picture = GrayImage::from_fn(side, side, |x, y| {
            let [x, y] = [x, y].map(|at| at as f32 + 0.5 - side as f32 / 2.0);
            Luma([if (20.0..50.0).contains(&x.hypot(y)) { ink } else { !ink }])
        });
        prepared(&encoded(picture, ImageFormat::Png)).unwrap().values
    };
    for ink in [0, 255] {
        assert!(distance(&ring(300, ink), &ring(100, ink)) < 0.05);
    }
}

/// Loads six pictures of each of two classes, and checks that a model would read the same values.
fn read_twice(extension: &str, draw: impl Fn(u32, u32) -> DynamicImage) -> Dataset {
    let folder = Scratch::new();
    for number in 0..12 {
        let format = ImageFormat::from_extension(extension).unwrap();
        folder.write(
            &format!("{}/{number}.{extension}", number % 2),
            encoded(draw(number % 2, number), format),
        );
    }
    let data = loaded(folder.path()).dataset;
    let again = load_for(&folder.path(), &data.interface, data.train.shape).unwrap();
    let mut again = rows(&again, &data.interface.labels);
    again.sort_by(|a, b| a.1.partial_cmp(&b.1).unwrap());
    assert_eq!(again, all_rows(&data));
    data
}

#[test]
fn dark_deep_and_white_pictures_keep_their_pixels() {
    let on_bar = |class, number: u32, x: u32, y: u32| [x, y][class as usize] == number / 2;
    for extension in ["png", "bmp", "pgm"] {
        let dark = read_twice(extension, |class, number| {
            GrayImage::from_fn(8, 8, |x, y| Luma([15 * u8::from(on_bar(class, number, x, y))]))
                .into()
        });
        assert_eq!(dark.train.values.extent(), (0.0, 15.0));
        assert_eq!(dark.interface.input_scaling[0].apply(15.0), 1.0);
    }
    let thermal = read_twice("png", |class, number| {
        let pixel = |x, y| Luma([29_500 + 100 * u16::from(on_bar(class, number, x, y))]);
        image::ImageBuffer::from_fn(8, 8, pixel).into()
    });
    assert_eq!(thermal.train.values.extent(), (29_500.0, 29_600.0));
    let white = read_twice("png", |class, number| {
        RgbaImage::from_fn(8, 8, |x, y| {
            Rgba([255, 255, 255, 255 * u8::from(on_bar(class, number, x, y))])
        })
        .into()
    });
    assert_eq!(white.train.values.extent(), (0.0, 255.0));
}
