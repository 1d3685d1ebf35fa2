//! Calibration: runs the float model on training samples, and notes what each tensor holds.

use motenet_core::file::Stored;
use motenet_core::infer::Session;
use motenet_core::meaning::Task;
use motenet_core::plan::Step;

use super::quantities::Quantities;
use crate::data::{Samples, Targets};
use crate::network::{Graph, Interface, ModelFile};
use crate::{Error, Result};

/// Samples taken evenly from the whole split.
const SAMPLES: usize = 1024;
/// Samples taken from each class besides, so that a rare class's peaks are seen.
const SAMPLES_OF_A_CLASS: usize = 32;
/// Samples in one thread's share. It is fixed, so that sums do not depend on the threads.
const CHUNK: usize = 32;

/// The lowest and highest of some values.
pub type Extent = (f32, f32);

const NOTHING: Extent = (f32::INFINITY, f32::NEG_INFINITY);

pub fn union(a: Extent, b: Extent) -> Extent {
    (a.0.min(b.0), a.1.max(b.1))
}

pub struct Calibration<'a> {
    pub graph: &'a Graph,
    interface: Interface,
    /// The tensor that holds the logits or quantities.
    pub answer: usize,
    /// For each tensor. Those that no step writes have seen nothing.
    seen: Vec<Seen>,
    /// For each tensor, the range that it needs whatever is ignored.
    kept: Vec<Extent>,
}

#[derive(Clone, Default)]
struct Seen {
    /// The range that each sample needs.
    extents: Vec<Extent>,
    /// Each value, summed over the samples.
    sums: Vec<f32>,
}

impl Seen {
    fn add(&mut self, extents: &[Extent], values: &[f32]) {
        self.extents.extend(extents);
        self.sums.resize(values.len(), 0.0);
        self.sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
    }
}

impl<'a> Calibration<'a> {
    /// `float` is the f32 model file of `graph`.
    pub fn new(graph: &'a Graph, float: &ModelFile, samples: &Samples) -> Result<Self> {
        if samples.is_empty() {
            return Err(Error::new("quantising needs samples to calibrate on"));
        }
        let interface = float.interface();
        let answer = graph.origin(graph.logits());
        let nothing = vec![Seen::default(); graph.shapes().len()];
        let quantities = quantities(samples, &interface);
        let picks = picks(samples, quantities.as_ref());
        let chunks = Vec::from_iter(picks.chunks(CHUNK));
        let observe = |chunk: usize, session: &mut Session<Stored>| -> Result<Vec<Seen>> {
            let mut seen = nothing.clone();
            for &pick in chunks[chunk] {
                trace(session, samples, pick, |step, bytes| {
                    let tensor = step.map_or(0, |step| step.last_layer + 1);
                    let values: &[f32] = bytemuck::cast_slice(bytes);
                    let is_logits = tensor == answer && interface.task == Task::Classify;
                    let needed = if is_logits { decisive(values) } else { extent(values) };
                    seen[tensor].add(&[needed], values);
                })?;
            }
            Ok(seen)
        };
        let mut seen = nothing.clone();
        for chunk in float.map(chunks.len(), observe) {
            seen.iter_mut().zip(chunk?).for_each(|(all, more)| all.add(&more.extents, &more.sums));
        }
        if let Some(tensor) = seen.iter().position(|one| one.sums.iter().any(|v| !v.is_finite())) {
            let cause = format!("layer {tensor} gives values that are not finite, so has no range");
            return Err(Error::new(cause).fix("check the inputs' scaling, or train more gently"));
        }
        let kept = vec![NOTHING; seen.len()];
        let mut calibration = Self { graph, interface, answer, seen, kept };
        if let Some(quantities) = &quantities {
            calibration.keep(quantities, &picks);
        }
        Ok(calibration)
    }

    /// Keeps every target and sane answer in the output's range, and in the other tensors' all that
    /// the rare answers need.
    fn keep(&mut self, quantities: &Quantities, picks: &[usize]) {
        let output = self.graph.origin(self.seen.len() - 1);
        self.kept[output] = quantities.extent;
        for (at, (&pick, &answers)) in picks.iter().zip(&self.seen[output].extents).enumerate() {
            if quantities.is_wild(answers) {
                continue;
            }
            self.kept[output] = union(self.kept[output], answers);
            if quantities.is_rare(pick) {
                for (kept, seen) in self.kept.iter_mut().zip(&self.seen) {
                    *kept = union(*kept, *seen.extents.get(at).unwrap_or(&NOTHING));
                }
            }
        }
    }

    /// The range of a tensor, less the `ignored` share of the samples at each end, unless a
    /// regression needs them. `None` if no step writes it.
    pub fn extent(&self, tensor: usize, ignored: f32) -> Option<Extent> {
        let mut all = self.seen[tensor].extents.clone();
        let rank = ((all.len() as f32 * ignored).ceil() as usize).min(all.len().checked_sub(1)?);
        let (low, _) = *all.select_nth_unstable_by(rank, |a, b| a.0.total_cmp(&b.0)).1;
        let (_, high) = *all.select_nth_unstable_by(rank, |a, b| b.1.total_cmp(&a.1)).1;
        Some(union((low, high), self.kept[tensor]))
    }

    /// The range that the input's scaling clips it to, unless the samples fill little of it.
    /// Pixels always keep theirs, so that each of their levels is one integer.
    pub fn declared_input(&self, seen: Extent) -> Option<Extent> {
        let scalings = self.interface.input_scaling.iter().enumerate();
        let ends = Vec::from_iter(scalings.flat_map(|(index, scaling)| {
            [scaling.low, scaling.high]
                .map(|end| scaling.apply_as(self.interface.treatment(index), end))
        }));
        let (low, high) = extent(&ends);
        let slack = if self.interface.source.is_picture() { 256.0 } else { 1.5 };
        (low < high && high - low <= slack * (seen.1 - seen.0)).then_some((low, high))
    }

    /// The mean of a tensor's values at each index modulo `period`.
    pub fn means(&self, tensor: usize, period: usize) -> Vec<f32> {
        let Seen { extents, sums } = &self.seen[self.graph.origin(tensor)];
        let count = (extents.len() * sums.len() / period) as f32;
        (0..period).map(|first| sums[first..].iter().step_by(period).sum::<f32>() / count).collect()
    }
}

/// Runs one sample, and shows `visit` the input's bytes and then each step's.
pub fn trace(
    session: &mut Session<Stored>,
    samples: &Samples,
    index: usize,
    mut visit: impl FnMut(Option<&Step>, &[u8]),
) -> Result<()> {
    samples.fill(index, session)?;
    visit(None, session.input());
    session.run_while(|step, bytes| {
        visit(Some(step), bytes);
        true
    });
    Ok(())
}

/// At most `most` indices below `count`, evenly spread.
pub fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let taken = count.min(most);
    (0..taken).map(move |index| (index as u64 * count as u64 / taken as u64) as usize)
}

/// How many samples to take besides from each of so many classes, or ends of quantities.
fn share(groups: usize) -> usize {
    (2 * SAMPLES / groups).clamp(1, SAMPLES_OF_A_CLASS)
}

fn quantities<'s>(samples: &'s Samples, interface: &Interface) -> Option<Quantities<'s>> {
    let Targets::Quantities(all) = &samples.targets else { return None };
    let most = share(2 * all.len() / samples.len());
    Some(Quantities::new(all, samples.len(), &interface.output_scaling, most))
}

/// An even spread, and also some of each class, or the samples with the extreme quantities.
fn picks(samples: &Samples, quantities: Option<&Quantities>) -> Vec<usize> {
    let mut picks: Vec<usize> = spread(samples.len(), SAMPLES).collect();
    if let Targets::Classes(classes) = &samples.targets {
        let mut taken = vec![0; classes.iter().max().map_or(1, |&last| last as usize + 1)];
        let most = share(taken.len());
        picks.extend((0..classes.len()).filter(|&index| {
            taken[classes[index] as usize] += 1;
            taken[classes[index] as usize] <= most
        }));
    }
    picks.extend(quantities.iter().flat_map(|all| &all.extremes).take(2 * SAMPLES));
    picks.sort_unstable();
    picks.dedup();
    picks
}

fn extent(values: &[f32]) -> Extent {
    // Separate lanes let the compiler vectorise.
    let (mut lows, mut highs) = ([f32::INFINITY; 8], [f32::NEG_INFINITY; 8]);
    for chunk in values.chunks(8) {
        for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(chunk) {
            (*low, *high) = (low.min(value), high.max(value));
        }
    }
    let low = lows.into_iter().fold(f32::INFINITY, f32::min);
    (low, highs.into_iter().fold(f32::NEG_INFINITY, f32::max))
}

/// The part of the logits' range where the class is decided: around the gap between the best two.
/// Scores further from it may saturate, which changes no class and no probability by over 0.25%.
fn decisive(logits: &[f32]) -> Extent {
    let (lowest, best) = extent(logits);
    let winner = logits.iter().position(|&logit| logit == best);
    let others = logits.iter().enumerate().filter(|&(class, _)| Some(class) != winner);
    let second = others.map(|(_, &logit)| logit).reduce(f32::max);
    let Some(middle) = second.map(|second| best.midpoint(second)) else { return (lowest, best) };
    let reach = 6.0 + (logits.len() as f32).ln();
    (lowest.max(middle - reach), best.min(middle + reach))
}
