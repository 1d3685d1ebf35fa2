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
use super::{DataOptions, Found, Values, names};
use crate::network::Interface;
use crate::{Error, Result, limits};

/// The longest window that is chosen unasked.
const USUAL_WINDOW: usize = 128;

/// Recordings that have the same channels.
pub(super) struct Recordings {
    all: Vec<Recording>,
    channels: usize,
    /// What the windows will be known by.
    columns: Vec<String>,
    label: Option<String>,
    left_out: Vec<(String, &'static str)>,
}

struct Recording {
    /// For messages.
    name: String,
    class: String,
    part: Option<Part>,
    /// Reading after reading.
    values: Values,
}

impl Recording {
    fn read(file: &ClassFile, interface: &Interface, channels: usize) -> Result<Self> {
        let values = Sheet::open_recording(&file.path)?.inputs_for(interface, channels)?;
        let name = file.path.display().to_string();
        Ok(Self { name, class: file.class.clone(), part: file.part, values })
    }
}

/// How long windows are, and how far apart they start.
#[derive(Clone, Copy)]
pub(super) struct Windowing {
    pub window: usize,
    pub stride: usize,
}

impl Windowing {
    /// Copies each whole window of the readings in `span` to `windows`, and counts them.
    fn cut(
        self,
        all: &Values,
        span: Range<usize>,
        channels: usize,
        windows: &mut Vec<f32>,
    ) -> Result<usize> {
        let starts = (span.start..(span.end + 1).saturating_sub(self.window)).step_by(self.stride);
        let (count, size) = (starts.len(), self.window * channels);
        limits::reserve(windows, count.saturating_mul(size)).map_err(|error| {
            Error::new(format!("the recordings cannot be cut into windows: {error}"))
                .fix("use a longer stride")
        })?;
        for start in starts {
            windows.extend((start * channels..start * channels + size).map(|at| all.get(at)));
        }
        Ok(count)
    }

    /// Every window of one recording, for a model that takes `channels`.
    pub fn read(self, path: &Path, interface: &Interface, channels: usize) -> Result<Values> {
        let values = Sheet::open_recording(path)?.inputs_for(interface, channels)?;
        let (readings, mut windows) = (values.len() / channels, Vec::new());
        if self.cut(&values, 0..readings, channels, &mut windows)? == 0 {
            let cause = format!("it has {readings} readings, and one window needs {}", self.window);
            return Err(Error::in_file(path, cause).fix("record for longer"));
        }
        Ok(windows.into())
    }
}

impl Recordings {
    /// One recording to a file, with the channels that the first recordings have.
    pub fn for_training(files: &[ClassFile], options: &DataOptions) -> Result<Self> {
        let mut first = Sheet::open_recording(&files[0].path)?;
        // A reading may look like a counter, or like nothing, in the recordings of one class.
        for class in files.chunk_by(|a, b| a.class == b.class).skip(1).take(3) {
            for other in Sheet::open_recording(&class[0].path)?.columns {
                if let Some(at) = first.find(&other.name).filter(|_| other.kind == Kind::Numbers) {
                    first.columns[at].kind = Kind::Numbers;
                }
            }
        }
        let label = first.columns.iter().position(|column| names_the_label(&column.name));
        let choice = first.choose_inputs(label, options)?;
        let columns = choice.inputs.iter().map(|&at| first.columns[at].name.clone());
        let columns: Vec<String> = columns.collect();
        let read = |file: &ClassFile| {
            let mut table = Sheet::open_recording(&file.path)?;
            let inputs = columns.iter().map(|name| table.require(name));
            let inputs: Vec<usize> = inputs.collect::<Result<_>>()?;
            let values = table.read(&inputs, None)?.values;
            let name = file.path.display().to_string();
            Ok(Recording { name, class: file.class.clone(), part: file.part, values })
        };
        let all = read_each(files, read)?;
        let channels = columns.len();
        let columns = if first.has_header { columns } else { Vec::new() };
        Ok(Self { all, channels, columns, label: None, left_out: choice.left_out })
    }

    /// One recording to a file, with a model's channels.
    pub fn for_model(files: &[ClassFile], interface: &Interface, channels: usize) -> Result<Self> {
        let all = read_each(files, |file| Recording::read(file, interface, channels))?;
        Ok(Self { all, channels, columns: Vec::new(), label: None, left_out: Vec::new() })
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
        Ok(Self {
            all,
            channels,
            columns: rows.columns,
            label: rows.label,
            left_out: rows.left_out,
        })
    }

    fn readings(&self, recording: &Recording) -> usize {
        recording.values.len() / self.channels
    }

    /// Whether a recording is all that its class has to train and test on.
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

    /// A window takes in most of a short recording, which may hold one gesture, and leaves some
    /// room to slide.
    fn windowing(&self, options: &DataOptions) -> Windowing {
        let lone = self.lone_recordings();
        let room = |(recording, lone)| match lone {
            true => self.readings(recording) / 12,
            false => self.readings(recording) * 3 / 4,
        };
        let mut rooms: Vec<usize> = self.all.iter().zip(lone).map(room).collect();
        rooms.sort_unstable();
        let room = rooms[rooms.len() / 20].clamp(1, USUAL_WINDOW);
        let window = options.window.unwrap_or(if room > 16 { room / 8 * 8 } else { room });
        let readings: usize = self.all.iter().map(|recording| self.readings(recording)).sum();
        let usual_stride = (readings / 10_000).clamp(window.div_ceil(16), window.div_ceil(2));
        Windowing { window, stride: options.stride.unwrap_or(usual_stride) }
    }

    /// Deals the recordings into splits, and cuts them into windows.
    pub fn split(mut self, options: &DataOptions, seed: u64) -> Result<Found> {
        let windowing = self.windowing(options);
        let notes = self.drop_short(windowing.window)?;
        let given: Vec<Option<Part>> = self.all.iter().map(|recording| recording.part).collect();
        let shares = Shares::new(options, &given);
        let parts = split::deal(&self.classes().codes, &given, shares, seed);
        let mut spans = Vec::new();
        for (index, lone) in self.lone_recordings().into_iter().enumerate() {
            let readings = self.readings(&self.all[index]);
            match lone && parts[index] == Part::Train {
                true => {
                    spans.extend(by_time(readings, windowing.window, shares).map(|s| (index, s)))
                }
                false => spans.push((index, (0..readings, parts[index]))),
            }
        }
        Ok(Found { notes, is_dealt: true, ..self.cut(windowing, spans)? })
    }

    /// Cuts every recording into windows.
    pub fn windows(mut self, windowing: Windowing) -> Result<Found> {
        self.drop_short(windowing.window)?;
        let whole = |(index, one)| (index, (0..self.readings(one), Part::Test));
        let spans = self.all.iter().enumerate().map(whole).collect();
        self.cut(windowing, spans)
    }

    /// Drops recordings that hold no window, and says so.
    fn drop_short(&mut self, window: usize) -> Result<Vec<String>> {
        let size = window * self.channels;
        let short: Vec<Recording> =
            self.all.extract_if(.., |one| one.values.len() < size).collect();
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
        Ok(Vec::from_iter((!short.is_empty()).then_some(note)))
    }

    fn cut(self, windowing: Windowing, spans: Vec<(usize, (Range<usize>, Part))>) -> Result<Found> {
        let (mut windows, mut classes, mut parts) = (Vec::new(), Names::default(), Vec::new());
        for (index, (span, part)) in spans {
            let recording = &self.all[index];
            for _ in 0..windowing.cut(&recording.values, span, self.channels, &mut windows)? {
                classes.push(&recording.class);
                parts.push(Some(part));
            }
        }
        let shape = Shape::signal(windowing.window, self.channels);
        Ok(Found {
            parts,
            source: Some(Source::Recording { stride: windowing.stride as u32 }),
            columns: self.columns,
            label: self.label,
            left_out: self.left_out,
            ..Found::new(shape, windows.into(), Answers::Names(classes))
        })
    }
}

/// Splits a lone recording into training, validation and test stretches, in that order, with half
/// a window unused between them. A stretch that there is no room for is left out.
fn by_time(
    readings: usize,
    window: usize,
    shares: Shares,
) -> impl Iterator<Item = (Range<usize>, Part)> {
    let (mut spans, mut end) = (Vec::new(), readings);
    for (part, share) in [(Part::Test, shares.test), (Part::Validation, shares.validation)] {
        let length = ((readings as f32 * share) as usize).max(window);
        if share > 0.0 && end >= length + window.div_ceil(2) + window {
            spans.push((end - length..end, part));
            end -= length + window.div_ceil(2);
        }
    }
    spans.into_iter().chain([(0..end, Part::Train)])
}
