//! Compares tensors, and names the first value that differs.

use std::fmt::Display;

use crate::reference::floats;

/// How far a value may be from the expected one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// Every byte is the same.
    Exact,
    /// At most this many quantisation steps, for int8 tensors.
    Steps(u8),
    /// At most this much, for f32 tensors.
    Floats(f32),
}

impl Tolerance {
    /// Panics unless every value is close enough.
    pub fn check(self, what: impl Display, actual: &[u8], expected: &[u8]) {
        let values = |bytes: &[u8]| match self {
            Self::Floats(_) => floats(bytes),
            _ => bytes.iter().map(|&byte| f32::from(byte as i8)).collect(),
        };
        let limit = match self {
            Self::Exact => 0.0,
            Self::Steps(steps) => steps.into(),
            Self::Floats(limit) => limit,
        };
        let (actual, expected) = (values(actual), values(expected));
        assert_eq!(actual.len(), expected.len(), "{what}: the number of values");
        let close = |at: usize| (actual[at] - expected[at]).abs() <= limit;
        let wrong: Vec<_> = (0..actual.len()).filter(|&at| !close(at)).collect();
        if let Some(&at) = wrong.first() {
            let summary = format!("{} of {} values differ", wrong.len(), actual.len());
            panic!("{what}: {summary}; value {at} is {}, not {}", actual[at], expected[at]);
        }
    }
}
