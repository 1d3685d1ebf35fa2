//! Sensor recordings, cut into windows.
//!
//! Window `k` holds readings `k * stride .. k * stride + window`, as on the chip. Windows of one
//! recording overlap, so a recording goes to one split whole.

use std::ops::Range;
use std::path::Path;

use motenet_core::meaning::Source;
use motenet_core::model::Shape;

use super::answers::{Answers, Names};
use super::folders::{ClassFile, read_each};
use super::samples::Part;
use super::split::{self, Shares};
use super::table::{Kind, Sheet, names_the_label};
use super::{DataOptions, Details, Found, Values, names};
use crate::network::Interface;
use crate::{Error, Result, limits};

/// The longest window that is chosen by default.
const USUAL_WINDOW: usize = 128;

/// Recordings that have the same channels.
pub(super) struct Recordings {
    all: Vec<Recording>,
    channels: usize,
    details: Details,
}

struct Recording {
    /// For messages.
    name: String,
    class: String,
    part: Option<Part>,
    /// Reading after reading.
    values: Values,
}

/// A stretch of a recording's readings, and the split that its windows go to.
type Span = (Range<usize>, Part);

/// The shape of a window, and how many readings apart windows start.
#[derive(Clone, Copy)]
pub(super) struct Windowing {
    pub shape: Shape,
    pub stride: usize,
}

impl Windowing {
    /// `None` unless the model was trained on recordings.
    pub fn of_model(interface: &Interface, shape: Shape) -> Option<Self> {
        let Source::Recording { stride } = interface.source else { return None };
        Some(Self { shape, stride: (stride as usize).max(1) })
    }

    /// Copies each whole window of the readings in `span` to `windows`, and counts them.
    fn cut(self, all: &Values, span: Range<usize>, windows: &mut Vec<f32>) -> Result<usize> {
        let Self { shape, stride } = self;
        let starts = (span.start..(span.end + 1).saturating_sub(shape.positions())).step_by(stride);
        let count = starts.len();
        limits::reserve(windows, count.saturating_mul(shape.values())).map_err(|error| {
            Error::new(format!("the recordings cannot be cut into windows: {error}"))
                .fix("use a longer stride")
        })?;
        for start in starts.map(|reading| reading * shape.channels) {
            windows.extend((start..start + shape.values()).map(|at| all.get(at)));
        }
        Ok(count)
    }

    /// Every window of one recording.
    pub fn read(self, path: &Path, interface: &Interface) -> Result<Values> {
        let values = Sheet::open_recording(path)?.inputs_for(interface, self.shape.channels)?;
        let (readings, mut windows) = (values.len() / self.shape.channels, Vec::new());
        if self.cut(&values, 0..readings, &mut windows)? == 0 {
            let needed = self.shape.positions();
            let cause = format!("it has {readings} readings, and one window needs {needed}");
            return Err(Error::in_file(path, cause).fix("record for longer"));
        }
        Ok(windows.into())
    }
}

/// Reads one recording from each file. `inputs` takes the channels from its table.
fn read_all(
    files: &[ClassFile],
    inputs: impl Fn(Sheet) -> Result<Values> + Sync,
) -> Result<Vec<Recording>> {
    read_each(files, |file| {
        let values = inputs(Sheet::open_recording(&file.path)?)?;
        let name = file.path.display().to_string();
        Ok(Recording { name, class: file.class.clone(), part: file.part, values })
    })
}

impl Recordings {
    /// One recording to a file, with the channels that the first recordings have.
    pub fn for_training(files: &[ClassFile], options: &DataOptions) -> Result<Self> {
        let mut first = Sheet::open_recording(&files[0].path)?;
        // In one class a real channel may look like a counter, or be empty, so others are checked.
        for class in files.chunk_by(|a, b| a.class == b.class).skip(1).take(3) {
            for other in Sheet::open_recording(&class[0].path)?.columns {
                if let Some(at) = first.find(&other.name).filter(|_| other.kind == Kind::Numbers) {
                    first.columns[at].kind = Kind::Numbers;
                }
            }
        }
        let label = first.columns.iter().position(|column| names_the_label(&column.name));
        let inputs = first.choose_inputs(label, options)?;
        let all = read_all(files, |mut table| {
            let same = inputs.iter().map(|&at| table.require(&first.columns[at].name));
            Ok(table.read(&same.collect::<Result<Vec<_>>>()?, None)?.values)
        })?;
        let details = Details { label: None, ..first.details(&inputs, label) };
        Ok(Self { all, channels: inputs.len(), details })
    }

    /// One recording to a file, with the channels of a model's `input`.
    pub fn for_model(files: &[ClassFile], interface: &Interface, input: Shape) -> Result<Self> {
        let all = read_all(files, |table| table.inputs_for(interface, input.channels))?;
        Ok(Self { all, channels: input.channels, details: Details::default() })
    }

    /// The rows of one labelled log, in which each stretch of one class is a recording.
    pub fn in_log(rows: Found, path: &Path) -> Result<Self> {
        let channels = rows.shape.values();
        let classes = rows.answers.into_names(path)?;
        let (mut all, mut start) = (Vec::new(), 0);
        for stretch in classes.codes.chunk_by(|a, b| a == b) {
            let values = start * channels..(start + stretch.len()) * channels;
            all.push(Recording {
                name: format!("readings {} to {}", start + 1, start + stretch.len()),
                class: classes.distinct[stretch[0] as usize].clone(),
                part: None,
                values: values.map(|at| rows.values.get(at)).collect::<Vec<f32>>().into(),
            });
            start += stretch.len();
        }
        Ok(Self { all, channels, details: rows.details })
    }

    fn readings(&self, recording: &Recording) -> usize {
        recording.values.len() / self.channels
    }

    /// Whether each recording is the only one of its class.
    fn lone_recordings(&self) -> Vec<bool> {
        let classes = self.classes();
        let mut counts = vec![0; classes.distinct.len()];
        classes.codes.iter().for_each(|&class| counts[class as usize] += 1);
        classes.codes.iter().map(|&class| counts[class as usize] == 1).collect()
    }

    fn classes(&self) -> Names {
        let mut classes = Names::default();
        self.all.iter().for_each(|recording| classes.push(&recording.class));
        classes
    }

    /// By default a window covers most of a short recording, which may hold a single gesture, and
    /// leaves some room to slide.
    fn windowing(&self, options: &DataOptions) -> Windowing {
        let readings = self.all.iter().map(|recording| self.readings(recording));
        let room = |(readings, is_lone)| if is_lone { readings / 12 } else { readings * 3 / 4 };
        let total: usize = readings.clone().sum();
        let mut rooms: Vec<usize> = readings.zip(self.lone_recordings()).map(room).collect();
        rooms.sort_unstable();
        let room = rooms[rooms.len() / 20].clamp(1, USUAL_WINDOW);
        let window = options.window.unwrap_or(if room > 16 { room / 8 * 8 } else { room });
        let usual_stride = (total / 10_000).clamp(window.div_ceil(16), window.div_ceil(2));
        let stride = options.stride.unwrap_or(usual_stride);
        Windowing { shape: Shape::signal(window, self.channels), stride }
    }

    /// Deals the recordings into splits, and cuts them into windows.
    pub fn split(mut self, options: &DataOptions, seed: u64) -> Result<Found> {
        let windowing = self.windowing(options);
        self.drop_short(windowing.shape)?;
        let given: Vec<Option<Part>> = self.all.iter().map(|recording| recording.part).collect();
        let shares = split::shares(options, &given);
        let parts = split::deal(&self.classes().codes, &given, shares, seed);
        let is_lone = self.lone_recordings();
        self.cut(windowing, |index, readings| match parts[index] {
            Part::Train if is_lone[index] => by_time(readings, windowing.shape.width, shares),
            part => vec![(0..readings, part)],
        })
    }

    /// Cuts every recording into windows.
    pub fn windows(mut self, windowing: Windowing) -> Result<Found> {
        self.drop_short(windowing.shape)?;
        self.cut(windowing, |_, readings| vec![(0..readings, Part::Test)])
    }

    /// Drops recordings that are shorter than a window of this shape, and notes them.
    fn drop_short(&mut self, shape: Shape) -> Result<()> {
        let window = shape.positions();
        let is_short = |one: &mut Recording| one.values.len() < shape.values();
        let short: Vec<Recording> = self.all.extract_if(.., is_short).collect();
        let kept = self.classes().distinct;
        if let Some(last) = short.iter().find(|one| !kept.contains(&one.class)) {
            return Err(Error::new(format!(
                "{}: it has {} readings, and no recording of `{}` has the {window} of one window",
                last.name,
                self.readings(last),
                names::shown(&last.class)
            ))
            .fix("record for longer, or train with a shorter `window`"));
        }
        let listed = names::listed(short.iter().map(|one| &one.name));
        let note = format!("left out, as shorter than a window of {window} readings: {listed}");
        self.details.notes.extend((!short.is_empty()).then_some(note));
        Ok(())
    }

    /// Cuts up the spans that `spans` gives for each recording's index and number of readings.
    fn cut(self, windowing: Windowing, spans: impl Fn(usize, usize) -> Vec<Span>) -> Result<Found> {
        let (mut windows, mut classes, mut parts) = (Vec::new(), Names::default(), Vec::new());
        for (index, recording) in self.all.iter().enumerate() {
            for (span, part) in spans(index, self.readings(recording)) {
                for _ in 0..windowing.cut(&recording.values, span, &mut windows)? {
                    classes.push(&recording.class);
                    parts.push(Some(part));
                }
            }
        }
        let source = Some(Source::Recording { stride: windowing.stride as u32 });
        let details = Details { source, ..self.details };
        let answers = Answers::Names(classes);
        Ok(Found { shape: windowing.shape, values: windows.into(), answers, parts, details })
    }
}

/// Splits a lone recording into training, validation and test stretches, in that order, with half
/// a window unused between them. A stretch that there is no room for is left out.
fn by_time(readings: usize, window: usize, shares: Shares) -> Vec<Span> {
    let (mut spans, mut end) = (Vec::new(), readings);
    for (part, share) in shares {
        let length = ((readings as f32 * share) as usize).max(window);
        if share > 0.0 && end >= length + window.div_ceil(2) + window {
            spans.push((end - length..end, part));
            end -= length + window.div_ceil(2);
        }
    }
    spans.push((0..end, Part::Train));
    spans
}
