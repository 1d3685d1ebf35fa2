//! Finds the columns that are one signal or picture, whatever their order in the file.

use std::collections::HashMap;

use super::Sheet;
use crate::data::names;

/// Columns that are numbered, such as `pixel0` to `pixel783`, or `ax0`, `ay0`, `ax1` and `ay1`.
pub struct Series {
    /// By number, and then by stem.
    pub columns: Vec<usize>,
    pub stems: Vec<String>,
}

impl Series {
    const SHORTEST: usize = 16;

    /// The longest series among some columns. Its stems keep the order of `known`, and then the file's.
    pub fn among(sheet: &Sheet, columns: &[usize], known: &[String]) -> Option<Self> {
        let parts = |at: usize| {
            let (stem, number) = names::numbered(&sheet.columns[at].name);
            (!stem.contains(char::is_numeric))
                .then_some((stem.trim_end_matches(['_', '-', ' ', '.']), number?))
        };
        // Each stem's first column, and how many it has.
        let mut stems = HashMap::<&str, (usize, usize)>::new();
        for (at, (stem, _)) in columns.iter().filter_map(|&at| Some((at, parts(at)?))) {
            stems.entry(stem).or_insert((at, 0)).1 += 1;
        }
        let length =
            stems.values().map(|&(_, count)| count).max().filter(|&n| n >= Self::SHORTEST)?;
        stems.retain(|_, &mut (_, count)| count == length);
        let known = names::Index::new(known);
        let rank = |stem: &str| Some((known.find(stem), stems.get(stem)?.0));
        let key = |at| parts(at).and_then(|(stem, number)| Some((number, rank(stem)?, at)));
        let mut keys = Vec::from_iter(columns.iter().copied().filter_map(key));
        keys.sort_unstable();
        let columns = Vec::from_iter(keys.iter().map(|&(.., at)| at));
        let firsts = columns.iter().take(stems.len()).filter_map(|&at| parts(at));
        Some(Self { stems: firsts.map(|(stem, _)| stem.into()).collect(), columns })
    }
}
