//! The models and data that the commands are timed on.

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use image::{GrayImage, Luma, imageops};
use motenet::data::{self, Dataset, Samples, Targets};
use motenet::pipeline::fit;
use motenet::train::Settings;
use motenet_core::model::{Model, dense, relu, zoo};

/// Of 95 KB, which nearly fills a micro:bit's slot.
const WIDE: Model = Model::new(zoo::SMALL.input, &[dense(118), relu(), dense(10)]);

/// The names of the pictures.
pub fn pictures() -> impl Iterator<Item = String> {
    (0..1000).map(|index| format!("pictures/{index}.png"))
}

pub fn write(folder: &Path) -> Result<(), Box<dyn Error>> {
    let mnist = data::mnist();
    write_tables(folder, &mnist.train)?;
    write_pictures(folder, &mnist.test)?;

    // Kernels skip zeros, so the models are trained enough to have the usual share of them.
    let few = Dataset { validation: mnist.test.select([]), test: mnist.test.select([0]), ..mnist };
    let models = [
        ("small", zoo::SMALL, 300, 0.005),
        ("best", zoo::BEST, 300, 0.005),
        ("wide", WIDE, 300, 0.005),
        ("cnn", zoo::CNN, 30, 0.0001),
    ];
    for (name, model, steps, learning_rate) in models {
        let settings = Settings { steps: Some(steps), learning_rate, ..Settings::default() };
        let fitted = fit(model, &few, &settings)?;
        fitted.model.save(&folder.join(format!("{name}.mote")))?;
        fitted.float.save(&folder.join(format!("{name}_f32.mote")))?;
    }

    let keras = concat!(env!("CARGO_MANIFEST_DIR"), "/keras/fixtures/digits.tflite");
    fs::copy(keras, folder.join("keras.tflite"))?;
    if let Some(shared) = std::env::var_os("MOTENET_SHARED") {
        let wake_words = Path::new(&shared).join("tflite/vww_96_int8.tflite");
        fs::copy(wake_words, folder.join("wake_words.tflite"))?;
    }
    Ok(())
}

fn write_tables(folder: &Path, digits: &Samples) -> Result<(), Box<dyn Error>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut table = String::from("label,a,b,c,d");
    for class in (0..3).cycle().take(150) {
        write!(table, "\n{class}")?;
        (0..4).try_for_each(|_| write!(table, ",{:.2}", class as f32 + 2.0 * random.f32()))?;
    }
    fs::write(folder.join("150_rows.csv"), table)?;

    let Targets::Classes(classes) = &digits.targets else { unreachable!("MNIST has classes") };
    let mut table = String::from("label");
    (0..784).try_for_each(|pixel| write!(table, ",pixel{pixel}"))?;
    for sample in (0..digits.len()).cycle().take(60_000) {
        write!(table, "\n{}", classes[sample])?;
        (0..784).try_for_each(|pixel| match digits.values.get(784 * sample + pixel) as u8 {
            0 => table.write_str(",0"),
            level => write!(table, ",{level}"),
        })?;
    }
    Ok(fs::write(folder.join("60000_digits.csv"), table)?)
}

/// Test digits as people draw them: larger, and dark on light. The first is also kept as it is.
fn write_pictures(folder: &Path, digits: &Samples) -> Result<(), Box<dyn Error>> {
    fs::create_dir(folder.join("pictures"))?;
    for (sample, name) in pictures().enumerate() {
        let level = |x, y| digits.values.get(784 * sample + (28 * y + x) as usize) as u8;
        let mut digit = GrayImage::from_fn(28, 28, |x, y| Luma([level(x, y)]));
        if sample == 0 {
            fs::write(folder.join("pixels.bin"), digit.as_raw())?;
        }
        imageops::invert(&mut digit);
        imageops::resize(&digit, 200, 200, imageops::Triangle).save(folder.join(name))?;
    }
    Ok(())
}
