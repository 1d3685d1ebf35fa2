//! Where each sample came from, so that it can be found again and kept with its like.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Origins {
    pub files: Vec<PathBuf>,
    /// One for each sample.
    pub all: Vec<Origin>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// An index into the files.
    pub file: u32,
    /// Its first line, from 1. It is 0 in a file that has no lines.
    pub line: u32,
    /// The first of its file's rows that it covers, from 0, and how many. A picture covers none.
    pub index: u32,
    pub count: u32,
    /// Samples that are not separate evidence share this: a recording's windows, or copies.
    pub run: u32,
    /// Samples that are alike share this: those of one person, or of one stretch of time.
    pub group: u32,
}

impl Origins {
    /// Separate samples in one array.
    pub fn numbered(file: impl Into<PathBuf>, samples: usize) -> Self {
        let origin = |index| Origin { index, count: 1, run: index, group: index, file: 0, line: 0 };
        Self { files: vec![file.into()], all: (0..samples as u32).map(origin).collect() }
    }

    /// A sample's file and its place there.
    pub fn place(&self, sample: usize) -> String {
        let Origin { file, line, index, count, .. } = self.all[sample];
        let file = self.files[file as usize].display();
        match (line, count) {
            (_, 0) => file.to_string(),
            (0, _) => format!("{file} sample {}", index + 1),
            (_, 1) => format!("{file} row {line}"),
            _ => format!("{file} from row {line}"),
        }
    }
}
