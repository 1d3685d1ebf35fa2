//! Guesses what a row of numbers is. It is no picture unless its names, its axes or a recipe say so.

use motenet_core::meaning::Source;
use motenet_core::model::{MAX_VALUES, Shape};

use crate::data::account::{Account, Layers, Reader};
use crate::data::array::sets::Loose;
use crate::data::read::Found;
use crate::data::statistics::{flows, mean};
use crate::data::table::{Holds, Series, Sheet};
use crate::data::{Kind, Schema, Values, names, pictures, scaling};
use crate::{Error, Result};

const SURVEYED_SAMPLES: usize = 100;
/// A shorter row is not guessed to be a signal.
const SHORTEST_SIGNAL: usize = 24;
/// An axis that is shorter than this may be a signal's channels, wherever it stands.
const FEW_CHANNELS: usize = 16;

/// What the names of a row's values say.
#[derive(Default)]
pub struct Hints {
    are_pixels: bool,
    /// Whether they are only numbered, and so may be readings.
    are_numbered: bool,
    pub are_plain: bool,
    /// The channels that numbered columns belong to.
    pub stems: Vec<String>,
}

impl Hints {
    pub fn new(sheet: &Sheet, inputs: &[usize], series: Option<&Series>) -> Self {
        let all = |test: fn(&str) -> bool| {
            inputs.iter().all(|&at| test(&sheet.columns[at].name.to_lowercase()))
        };
        let is_place = |name: &str| {
            name.split_once('x')
                .is_some_and(|(row, column)| [row, column].iter().all(|n| n.parse::<u16>().is_ok()))
        };
        let are_numbers = inputs.iter().all(|&at| sheet.columns[at].holds != Holds::Words);
        Self {
            are_pixels: inputs.len() >= 16
                && (all(|name| name.starts_with("pix") || name.starts_with("px")) || all(is_place)),
            are_numbered: are_numbers
                && (series.is_some() || all(|name| names::numbered(name).1.is_some())),
            are_plain: inputs.iter().all(|&at| sheet.columns[at].holds == Holds::Numbers),
            stems: series.map(|series| series.stems.clone()).unwrap_or_default(),
        }
    }
}

/// Writes a shape into the schema, with the kind that it and the values suggest if that is open.
fn settle(shape: Shape, values: &Values, schema: &mut Schema) -> Shape {
    let kind = *schema.kind.get_or_insert_with(|| match shape {
        Shape { height: 1, width: 1, .. } => Kind::Table,
        Shape { height: 1, .. } => Kind::Signal,
        Shape { channels: 1 | 3, .. } if scaling::for_pixels(values).is_some() => Kind::Picture,
        _ => Kind::Grid,
    });
    schema.shape = match kind {
        Kind::Table | Kind::Recording => None,
        Kind::Signal => Some(vec![shape.positions(), shape.channels]),
        Kind::Picture | Kind::Handwriting | Kind::Grid => {
            Some(vec![shape.height, shape.width, shape.channels])
        }
    };
    schema.sample_shape().unwrap_or(Shape::vector(shape.values()))
}

/// The shape that the schema gives, which must hold `size` values.
fn given(size: usize, values: &Values, schema: &mut Schema) -> Result<Option<Shape>> {
    let Some(mut shape) = schema.sample_shape() else { return Ok(None) };
    if shape.values() != size {
        let cause = format!("a sample has {size} values, but `shape` holds {}", shape.values());
        return Err(Error::in_file(&schema.path, cause)
            .fix("correct `shape`, or `ignore` the columns that are no inputs"));
    }
    let image = Shape::image(shape.width, shape.channels, 1);
    if schema.kind.is_none()
        && shape.height == 1
        && is_squarish(image)
        && scaling::for_pixels(values).is_some()
    {
        shape = image;
    }
    Ok(Some(settle(shape, values, schema)))
}

/// The shape of flat rows of `size` values.
pub fn of_rows(
    values: &Values,
    size: usize,
    hints: &Hints,
    schema: &mut Schema,
    account: &mut Account,
) -> Result<Shape> {
    if let Some(shape) = given(size, values, schema)? {
        return Ok(shape);
    }
    let channels = hints.stems.len().max(1);
    let signal = Shape::signal(size / channels, channels);
    let may_be_signal = hints.are_numbered && signal.width >= SHORTEST_SIGNAL;
    let side = size.isqrt();
    let square = (side * side == size).then(|| Shape::image(side, side, 1));
    let is_bright = || scaling::for_pixels(values).is_some();
    let shape = match (schema.kind, account.reader.layers()) {
        (Some(Kind::Table | Kind::Recording), _) => Shape::vector(size),
        (Some(Kind::Signal), _) => signal,
        (Some(_), _) => square.or_else(|| folded(values, size)).ok_or_else(|| {
            Error::in_file(&schema.path, format!("what shape do a sample's {size} values have?"))
                .fix("give `--shape HEIGHT,WIDTH,CHANNELS`")
        })?,
        (None, _)
            if hints.are_pixels
                && let Some(shape) = square.or_else(|| folded(values, size)) =>
        {
            shape
        }
        (None, Some(Layers::Grid))
            if is_bright()
                && let Some(shape) = folded(values, size) =>
        {
            shape
        }
        (None, layers) => {
            if may_be_signal
                && is_bright()
                && let Some(Shape { height, width, channels }) = folded(values, size)
            {
                account.is_changed = true;
                account.warn(format!(
                    "numbers are not taken for pictures; if these are, \
                 give `--shape {height},{width},{channels}`"
                ));
            }
            let is_signal = may_be_signal
                && match (layers, account.reader) {
                    (_, Reader::Import(_)) | (Some(Layers::Dense), _) => false,
                    (Some(_), _) => true,
                    (None, _) => rows_flow(values, signal),
                };
            if is_signal {
                account
                    .decide("kind", format!("each row is a signal of {} readings", signal.width));
            }
            if is_signal { signal } else { Shape::vector(size) }
        }
    };
    Ok(settle(shape, values, schema))
}

/// The shape of an array's rows.
pub fn of_array(array: &Loose, schema: &mut Schema, account: &mut Account) -> Result<Shape> {
    let dims = array.inputs.dims.get(1..).unwrap_or_default();
    let size: usize = dims.iter().product();
    if size > MAX_VALUES {
        return Err(array.member.error(format!("a sample may hold at most {MAX_VALUES} values")));
    }
    schema.kind = schema.kind.filter(|&kind| kind != Kind::Recording);
    let values = &array.inputs.some_rows(SURVEYED_SAMPLES);
    if let Some(shape) = given(size, values, schema)? {
        return Ok(shape);
    }
    let shape = match *dims {
        [] | [_] => {
            let hints = Hints {
                are_pixels: array.member.names_pictures,
                are_numbered: true,
                ..Hints::default()
            };
            return of_rows(values, size, &hints, schema, account);
        }
        [rows, columns] => of_two_axes(rows, columns, array, values, schema, account)?,
        [channels @ 1..=4, height, width @ (5..)] | [height, width, channels] => {
            Shape::image(height, width, channels)
        }
        _ => {
            return Err(array
                .member
                .error(format!("samples of {dims:?} have too many axes"))
                .fix("give `--shape HEIGHT,WIDTH,CHANNELS`"));
        }
    };
    Ok(settle(shape, values, schema))
}

/// Samples of two axes are length by channels, unless something says otherwise.
fn of_two_axes(
    rows: usize,
    columns: usize,
    array: &Loose,
    values: &Values,
    schema: &Schema,
    account: &mut Account,
) -> Result<Shape> {
    let image = Shape::image(rows, columns, 1);
    let [down, across] = [(columns, rows), (1, columns)].map(|(step, length)| {
        unlikeness(values, rows * columns, step)
            < 0.85 * unlikeness(values, rows * columns, step * (length / 2).max(1))
    });
    let is_square = rows == columns && matches!(values, Values::Bytes(_));
    let is_picture = scaling::for_pixels(values).is_some()
        && (array.member.names_pictures || is_squarish(image) && (is_square || down && across));
    let is_short_first = rows < FEW_CHANNELS && columns > 2 * rows;
    let was_grid = !is_short_first && (columns >= FEW_CHANNELS || rows == columns);
    match schema.kind {
        Some(Kind::Picture | Kind::Handwriting | Kind::Grid) => return Ok(image),
        None if is_picture || was_grid && account.reader.layers() == Some(Layers::Grid) => {
            return Ok(image);
        }
        _ => {}
    }
    let is_unclear = rows < columns && columns >= FEW_CHANNELS && !is_short_first;
    if is_unclear && down == across {
        let cause = format!("which axis of its {rows} by {columns} samples is time?");
        account.ask(array.member.error(cause).fix(format!(
            "give `--shape LENGTH,CHANNELS`, as {rows},{columns} or {columns},{rows}, \
             or `--kind grid` if neither is"
        )))?;
    }
    let is_turned = is_short_first || is_unclear && across && !down;
    let shape = if is_turned { Shape::signal(columns, rows) } else { Shape::signal(rows, columns) };
    if was_grid && schema.kind.is_none() {
        account.decide(
            "kind",
            format!(
                "each sample is {} readings of {} channels, and no grid",
                shape.width, shape.channels
            ),
        );
    }
    Ok(shape)
}

/// Takes pictures for handwriting, if nearly all are cropped and centred as MNIST's are.
pub fn recognise_handwriting(found: &Found, schema: &mut Schema, is_open: bool) {
    if is_open
        && schema.kind == Some(Kind::Picture)
        && source(&found.values, found.shape) == Source::Handwriting
    {
        schema.kind = Some(Kind::Handwriting);
    }
}

/// What samples of a known shape are.
pub fn source(values: &Values, shape: Shape) -> Source {
    let is_grid = shape.height > 1 && [1, 3].contains(&shape.channels);
    let Some(scaling) = is_grid.then(|| scaling::for_pixels(values)).flatten() else {
        return Source::Values;
    };
    let is_prepared = |&&start: &&usize| {
        shape.channels == 1
            && pictures::is_handwriting(shape, |at| values.get(start + at) * scaling.gain)
    };
    let starts = surveyed(values, shape.values());
    if starts.iter().filter(is_prepared).count() * 10 >= starts.len() * 9 {
        Source::Handwriting
    } else {
        Source::Picture
    }
}

/// Where some samples, evenly spread, start.
fn surveyed(values: &Values, size: usize) -> Vec<usize> {
    let step = (values.len() / size).div_ceil(SURVEYED_SAMPLES).max(1);
    (0..values.len()).step_by(step * size).collect()
}

/// Whether in most rows the values follow from those before them, once each column's own level
/// is taken away.
fn rows_flow(values: &Values, shape: Shape) -> bool {
    let starts = surveyed(values, shape.values());
    let at = |start: usize, reading: usize| f64::from(values.get(start + reading * shape.channels));
    let level = |reading| mean(&Vec::from_iter(starts.iter().map(|&start| at(start, reading))));
    let levels = Vec::from_iter((0..shape.width.min(1024)).map(level));
    let series = |start| {
        Vec::from_iter(levels.iter().enumerate().map(|(reading, level)| at(start, reading) - level))
    };
    2 * starts.iter().filter(|&&start| flows(&series(start))).count() >= starts.len()
}

/// The mean difference between values that lie so far apart in a sample.
fn unlikeness(values: &Values, size: usize, distance: usize) -> f64 {
    let pairs = surveyed(values, size)
        .into_iter()
        .flat_map(|start| start..start + size.saturating_sub(distance));
    let difference = |at| f64::from(values.get(at) - values.get(at + distance)).abs();
    pairs.map(difference).sum::<f64>() / size.saturating_sub(distance).max(1) as f64
}

fn is_squarish(Shape { height, width, .. }: Shape) -> bool {
    height.min(width) >= 8 && height.max(width) <= 2 * height.min(width)
}

/// The shape that flattened pictures of `size` values would have. At the right width, a pixel is
/// much more like its neighbours than like the pixel half a row away.
fn folded(values: &Values, size: usize) -> Option<Shape> {
    let shapes = [1, 3].into_iter().flat_map(|channels| {
        let pixels = size / channels;
        (8..=pixels / 8).map(move |width| Shape::image(pixels / width, width, channels))
    });
    let scored =
        shapes.filter(|&shape| shape.values() == size && is_squarish(shape)).filter_map(|shape| {
            let [beside, half_way, below] = [1, shape.width / 2, shape.width]
                .map(|pixels| unlikeness(values, size, pixels * shape.channels));
            (below.max(beside) < 0.85 * half_way).then_some((below, shape))
        });
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, shape)| shape)
}
