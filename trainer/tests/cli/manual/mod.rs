//! The manual is read from its Markdown, and held against the product.

#[cfg(unix)]
mod commands;
mod references;

use std::path::{Path, PathBuf};

use crate::support::{Folder, ROOT};

struct Page {
    path: PathBuf,
    text: String,
}

impl Page {
    fn open(path: PathBuf) -> Self {
        Self { text: std::fs::read_to_string(&path).unwrap(), path }
    }

    /// The README, and each page in `docs/`.
    fn all() -> Vec<Self> {
        let docs = std::fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
        let docs = docs.map(|entry| entry.unwrap().path());
        let docs = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
        [Path::new(ROOT).join("README.md")].into_iter().chain(docs).map(Self::open).collect()
    }

    /// Each fenced block's language and text.
    fn blocks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
    }

    /// The text between the blocks.
    fn prose(&self) -> impl Iterator<Item = &str> {
        self.text.split("```").step_by(2)
    }
}

#[test]
fn recipes_train_and_boards_load() {
    let (folder, mut counts) = (Folder::new(), [0, 0]);
    for page in Page::all() {
        for (_, text) in page.blocks().filter(|(language, _)| *language == "toml") {
            folder.write("shown.toml", text);
            if text.contains("[data]") && text.contains("[model]") {
                folder.json("train shown.toml --steps 50");
                counts[0] += 1;
            } else if text.contains("[flash]") {
                folder.json("boards shown.toml");
                counts[1] += 1;
            }
        }
    }
    assert!(!counts.contains(&0), "{counts:?}");
}
