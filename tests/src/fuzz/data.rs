//! Users' arrays, tables and recipes, as far as a model to train.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use motenet::data::{self, Schema, npy};
use motenet::recipe::{BUILT_IN, Recipe};
use motenet_core::model::{Element, Shape};

use super::{Target, file, scratch};

/// An input is the length of the labels' file in one byte, that file, and then the images' file.
pub const IDX: Target = Target {
    name: "idx",
    seeds: || {
        let labels = idx(0x08, 1, &[12]);
        let images = idx(0x08, 1, &[12, 4, 4]);
        let pairs = [
            [labels.clone(), images.clone()],
            [gzip(&labels), gzip(&images)],
            [idx(0x0C, 4, &[6, 8]), idx(0x0D, 4, &[6, 3])],
            [idx(0x0E, 8, &[8]), idx(0x0B, 2, &[8, 2, 5])],
            [idx(0x09, 1, &[9, 2]), idx(0x09, 1, &[9, 1, 2, 5])],
            [labels, numpy(&[12, 3])],
        ];
        pairs.map(|[labels, images]| [vec![labels.len() as u8], labels, images].concat()).into()
    },
    accepts: |input| {
        let Some((&length, files)) = input.split_first() else { return false };
        let (labels, images) = files.split_at(files.len().min(length.into()));
        file("labels-idx2-int", labels);
        loads(Schema::new(file("images-idx3-ubyte", images)))
    },
};

pub const TABLE: Target = Target {
    name: "table",
    seeds: || {
        let table = |header: &str, row: fn(usize) -> String| {
            [header.to_owned(), (0..14).map(row).collect()].concat().into_bytes()
        };
        vec![
            table("", |n| format!("{},{}.5,{}\n", n % 2, n * n % 7, n * 37 % 300)),
            table("id,\"a, b\",Class\r\n", |n| format!("{n},-{}e-1,\"c {}\"\r\n", n % 5, n % 3)),
            table("\u{feff}# note\ntime;x;y\ns;kg;m\n", |n| {
                format!("12:{n:02};1.{n:03},5;{n},25\n")
            }),
            table("x\tlabel\r", |n| format!("({})\t{}\r", n % 4, n < 7)),
        ]
    },
    accepts: |input| {
        let options = Schema::new(file("table.csv", input));
        loads(Schema { window: Some(2), ..options.clone() }) | loads(options)
    },
};

pub const RECIPE: Target = Target {
    name: "recipe",
    seeds: || {
        let emit = |name| Recipe::built_in(name).unwrap().to_toml(DIGIT, &[]).unwrap().into_bytes();
        let residual = r#"data = { path = "a", size = [8, 8], test = 0.1 }
            export.weights = "int4"
            model.layers = [
                { type = "depthwise", kernel = [3, 1], dilation = 2, padding = "same", name = "a" },
                { type = "leaky_relu", slope = 0.2 }, { type = "add", with = "a" },
                { type = "reshape", shape = [98, 8] }, { type = "average_pool", size = 2, stride = 1 },
                { type = "global_average_pool" }, { type = "dense", units = 3, weights = "ternary" },
            ]"#;
        BUILT_IN.into_iter().map(emit).chain([residual.into()]).collect()
    },
    accepts: |input| {
        let recipe = Recipe::load(file("recipe.toml", input).to_str().unwrap());
        recipe.and_then(|recipe| recipe.graph(DIGIT)).is_ok()
    },
};

const DIGIT: Shape = Shape::image(28, 28, 1);

/// Loads data to train on, and then again as `eval` would for the model of it.
fn loads(options: Schema) -> bool {
    let Ok(data::Loaded { dataset, .. }) = data::load(&options, 1) else { return false };
    let _ = data::load_for(&options.path, &dataset.interface, dataset.train.shape);
    true
}

/// An IDX file of small numbers, which take `bytes` each.
fn idx(code: u8, bytes: usize, dims: &[u32]) -> Vec<u8> {
    let mut file = vec![0, 0, code, dims.len() as u8];
    file.extend(dims.iter().flat_map(|dim| dim.to_be_bytes()));
    for index in 0..dims.iter().product::<u32>() {
        file.extend(&u64::from(index % 3).to_be_bytes()[8 - bytes..]);
    }
    file
}

fn numpy(dims: &[usize]) -> Vec<u8> {
    let path = scratch("array");
    let values = Vec::from_iter(0..dims.iter().product::<usize>() as u8);
    npy::write(&path, dims, Element::I8, &values).unwrap();
    std::fs::read(path).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(bytes).and_then(|()| packer.finish()).unwrap()
}
