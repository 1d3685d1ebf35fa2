//! Edge Impulse's exports: recordings in its JSON acquisition format, and its list of labels.

use std::collections::HashMap;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::data::files::stream;
use crate::{Error, Result};

pub const LABELS: &str = "info.labels";
const MAX_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Recording {
    payload: Payload,
}

#[derive(Deserialize)]
struct Payload {
    interval_ms: f64,
    sensors: Vec<Sensor>,
    values: Vec<Reading>,
}

#[derive(Deserialize)]
struct Sensor {
    name: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reading {
    One(f64),
    Several(Vec<f64>),
}

#[derive(Deserialize)]
struct Labels {
    files: Vec<Labelled>,
}

#[derive(Deserialize)]
struct Labelled {
    path: PathBuf,
    label: Label,
}

#[derive(Deserialize)]
struct Label {
    r#type: String,
    label: Option<String>,
}

pub fn is_recording(path: &Path) -> bool {
    let mut start = Vec::new();
    stream::open(path).is_ok_and(|file| file.take(4096).read_to_end(&mut start).is_ok())
        && String::from_utf8_lossy(&start).contains("\"payload\"")
}

fn parse<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T> {
    let file = BufReader::new(stream::open(path)?.take(MAX_BYTES));
    serde_json::from_reader(file).map_err(|error| {
        let most = MAX_BYTES >> 20;
        Error::in_file(
            path,
            format!("it is not Edge Impulse's {what}, of up to {most} MiB: {error}"),
        )
        .fix("export it again, or save it as CSV")
    })
}

/// A recording as CSV, with a clock.
pub fn as_table(path: &Path) -> Result<Vec<u8>> {
    let Payload { interval_ms, sensors, values } = parse::<Recording>(path, "JSON")?.payload;
    let mut table = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    let header = std::iter::once("time_ms").chain(sensors.iter().map(|sensor| &sensor.name[..]));
    let mut written = table.write_record(header);
    for (index, reading) in values.iter().enumerate() {
        let values = match reading {
            Reading::One(value) => std::slice::from_ref(value),
            Reading::Several(values) => values,
        };
        let time = index as f64 * interval_ms;
        let cells = [time].into_iter().chain(values.iter().copied());
        written = written.and(table.write_record(cells.map(|cell| cell.to_string())));
    }
    written.map_err(Error::new)?;
    table.into_inner().map_err(Error::new)
}

/// The label of each file that a list names.
pub fn labels(list: &Path) -> Result<HashMap<PathBuf, String>> {
    let mut labels = HashMap::new();
    for Labelled { path, label } in parse::<Labels>(list, "list of labels")?.files {
        let path = list.with_file_name("").join(path);
        if label.r#type == "multi-label" {
            return Err(Error::in_file(&path, "its stretches have several labels")
                .fix("split it by label in Edge Impulse, and export again"));
        }
        labels.extend(label.label.map(|label| (path, label)));
    }
    Ok(labels)
}
