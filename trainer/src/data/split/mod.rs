//! Holds out samples that stand for the future: whole groups, whole recordings, or the latest
//! stretch of time. Copies stay together.

mod copies;
mod deal;
mod time;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::account::Account;
use super::names::{self, counted};
use super::read::Found;
use super::samples::{Part, Samples, Targets};
use super::{Origin, Schema, Split};
pub use copies::count_once;
use deal::Units;
pub use deal::bands;

const TEST: f32 = 0.2;
const VALIDATION: f32 = 0.1;
/// More than these would barely sharpen a score, and are better spent on training.
const MOST_TEST: f32 = 10_000.0;
const MOST_VALIDATION: f32 = 5_000.0;

/// The splits that are held out of training, in the order that they are dealt, and their fractions.
type Shares = [(Part, f32); 2];

struct Splitter<'a> {
    samples: &'a Samples,
    /// All but its values and answers, which `samples` has. Runs and groups are rewritten to what
    /// was kept together.
    found: &'a mut Found,
    schema: &'a Schema,
    account: &'a mut Account,
    /// Each sample's split, or none if it lies between two.
    parts: Vec<Option<Part>>,
}

/// Gives each sample's split, and says how they were chosen.
pub fn split(
    samples: &Samples,
    found: &mut Found,
    schema: &Schema,
    seed: u64,
    account: &mut Account,
) -> (Vec<Option<Part>>, String) {
    let given = |origin: &Origin| found.parts[origin.file as usize].or(Some(Part::Train));
    let parts = found.origins.all.iter().map(given).collect();
    let mut splitter = Splitter { samples, found, schema, account, parts };
    let copies = splitter.find_copies();
    copies.iter().for_each(|firsts| splitter.join(firsts));
    let mut method = if schema.split == Some(Split::Time) {
        splitter.by_time()
    } else {
        splitter.by_units(seed)
    };
    if splitter.found.parts.contains(&Some(Part::Test)) {
        method = "the data brings its own test split".into();
    }
    let unused = splitter.parts.iter().filter(|part| part.is_none()).count();
    if unused > 0 {
        splitter
            .account
            .note(format!("{} left unused between the splits", counted(unused, "window")));
    }
    copies.iter().for_each(|firsts| splitter.part_copies(firsts));
    (splitter.parts, method)
}

impl Splitter<'_> {
    fn class(&self, sample: usize) -> u32 {
        if let Targets::Classes(classes) = &self.samples.targets { classes[sample] } else { 0 }
    }

    /// The samples that did not come with a split of their own.
    fn pool(&self) -> Vec<usize> {
        (0..self.parts.len()).filter(|&sample| self.parts[sample] == Some(Part::Train)).collect()
    }

    /// The shares to take from training. A split that the data brings with it needs none.
    fn shares(&self, count: usize) -> Shares {
        let share = |part, chosen: Option<f32>, usual: f32, most: f32| {
            let share = chosen.unwrap_or(usual.min(most / count as f32));
            (part, if self.found.parts.contains(&Some(part)) { 0.0 } else { share })
        };
        [
            share(Part::Test, self.schema.test, TEST, MOST_TEST),
            share(Part::Validation, self.schema.validation, VALIDATION, MOST_VALIDATION),
        ]
    }

    fn hold_out(&mut self, samples: &[usize], shares: Shares) {
        let size = |size: Option<usize>| size.filter(|_| self.schema.is_recording()).unwrap_or(1);
        time::hold_out(
            samples,
            size(self.schema.window),
            size(self.schema.stride),
            shares,
            &mut self.parts,
        );
    }

    /// Gives each sample the run of its first copy, unless equal samples are to be expected.
    fn find_copies(&mut self) -> Option<Vec<u32>> {
        let origins = &self.found.origins.all;
        let firsts = copies::joined_runs(&self.samples.digests(), &self.samples.targets, origins);
        let copied = origins.iter().zip(&firsts).filter(|&(origin, &first)| origin.run != first);
        let count = HashSet::<u32>::from_iter(copied.map(|(origin, _)| origin.run)).len();
        if count == 0 {
            return None;
        } else if copies::are_expected(self.samples) {
            self.account
                .note("the inputs can take few values, so equal rows are not taken for copies");
            return None;
        }
        let noun = if self.schema.is_recording() { "recording" } else { "sample" };
        self.account.change(format!(
            "{} with the same values as another; copies stay in one split",
            counted(count, noun)
        ));
        Some(firsts)
    }

    /// Makes copies one run. A class with nothing but copies of one sample can only be tested on them.
    fn join(&mut self, firsts: &[u32]) {
        let pool = self.pool();
        let units = Units::new(&pool, |sample| firsts[sample], &self.samples.targets, firsts.len());
        let is_lone = units.lone();
        let has_groups = self.found.has_groups();
        for (&sample, _) in pool.iter().zip(&units.of).filter(|&(_, &unit)| !is_lone[unit as usize])
        {
            let origin = &mut self.found.origins.all[sample];
            origin.run = firsts[sample];
            origin.group = if has_groups { origin.group } else { origin.run };
        }
    }

    /// Where groups or time have parted copies, leaves them out of training if it can spare them.
    fn part_copies(&mut self, firsts: &[u32]) {
        let runs = |part| {
            HashSet::<u32>::from_iter(
                firsts
                    .iter()
                    .zip(&self.parts)
                    .filter(|&(_, &own)| own == Some(part))
                    .map(|(&first, _)| first),
            )
        };
        let [trained, tested] = [Part::Train, Part::Test].map(runs);
        let training = self.pool();
        let leaks = Vec::from_iter(
            training.iter().copied().filter(|&sample| tested.contains(&firsts[sample])),
        );
        let is_ours = !self.found.parts.contains(&Some(Part::Test))
            && (self.found.has_groups() || self.schema.split == Some(Split::Time));
        if leaks.is_empty() || is_ours && self.samples.shape.values() < 3 {
            // With so few inputs, the future too will repeat the past.
        } else if is_ours && 3 * leaks.len() <= training.len() {
            leaks.iter().for_each(|&sample| self.parts[sample] = None);
            self.account.note(format!(
                "{} left out of training, as copies of test samples",
                counted(leaks.len(), "sample")
            ));
        } else {
            let shared = counted(
                tested.intersection(&trained).count(),
                if self.schema.is_recording() { "recording" } else { "sample" },
            );
            self.account.warn(format!(
                "the test split has copies of {shared} that the \
             model trains on, which flatter its score"
            ));
        }
    }

    fn by_units(&mut self, seed: u64) -> String {
        let pool = self.pool();
        let origins = &self.found.origins.all;
        let units =
            Units::new(&pool, |sample| origins[sample].group, &self.samples.targets, origins.len());
        // A recording's windows are not separate evidence, so the cap is on recordings.
        let count = if self.schema.is_recording() { units.strata.len() } else { origins.len() };
        let shares = self.shares(count);
        let dealt = units.deal(|at| self.class(pool[at]), shares, seed);
        let is_lone = units.lone();
        let mut lone = BTreeMap::<u32, Vec<usize>>::new();
        for (&sample, &unit) in pool.iter().zip(&units.of) {
            self.parts[sample] = Some(dealt[unit as usize]);
            if is_lone[unit as usize] && self.schema.is_recording() && !self.found.has_groups() {
                lone.entry(unit).or_default().push(sample);
            }
        }
        lone.values().for_each(|windows| self.hold_out(windows, shares));
        self.account.is_changed |= !lone.is_empty();

        if self.found.has_groups() {
            let tested = pool.iter().filter(|&&sample| self.parts[sample] == Some(Part::Test));
            let groups =
                BTreeSet::from_iter(tested.map(|&sample| self.found.origins.all[sample].group));
            let listed = names::listed(
                groups.iter().map(|&group| &self.found.groups.distinct[group as usize]),
            );
            return format!(
                "whole groups are held out, {} of {} to test: {listed}",
                groups.len(),
                dealt.len()
            );
        }
        match (self.schema.is_recording(), lone.len()) {
            (false, _) => "samples are held out at random".into(),
            (true, 0) => "whole recordings are held out, at random".into(),
            (true, all) if all == dealt.len() => {
                "the latest stretch of time in each recording is held out".into()
            }
            (true, _) => "whole recordings are held out, or the end of a class's only one".into(),
        }
    }

    /// Holds out the end of the whole time if that has its share of each class, and otherwise the
    /// end of each class's.
    fn by_time(&mut self) -> String {
        let mut order = time::order(self.found);
        order.retain(|&sample| self.parts[sample] == Some(Part::Train));
        let shares = self.shares(self.parts.len());
        let mut classes = BTreeMap::<u32, Vec<usize>>::new();
        order
            .iter()
            .for_each(|&sample| classes.entry(self.class(sample)).or_default().push(sample));
        self.hold_out(&order, shares);
        let (part, share) = shares.into_iter().find(|&(_, share)| share > 0.0).unwrap_or(shares[0]);
        let has_its_share = |all: &Vec<usize>| {
            let held =
                all.iter().filter(|&&sample| self.parts[sample] == Some(part)).count() as f32;
            all.len() < 10
                || (share / 4.0..=(3.0 * share).min(0.7)).contains(&(held / all.len() as f32))
        };
        let is_fair = classes.values().all(has_its_share);
        let lanes = if is_fair { vec![order] } else { classes.into_values().collect() };
        for lane in &lanes {
            lane.iter().for_each(|&sample| self.parts[sample] = Some(Part::Train));
            self.hold_out(lane, shares);
            for (rank, &sample) in lane.iter().enumerate() {
                self.found.origins.all[sample].group = (rank * time::STRETCHES / lane.len()) as u32;
            }
        }
        format!(
            "the latest stretch of time{} is held out",
            if is_fair { "" } else { " in each class" }
        )
    }
}
