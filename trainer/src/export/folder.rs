//! Writes a library's files. They may replace an earlier export, but nothing of the user's.

use std::path::Path;

use motenet_sim::build::Tree;

use crate::{Error, Result, files};

/// Whether a file says that it is an export's. Archives, models and copied sources do not, so they
/// go by the files around them.
fn is_marked(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).contains("exported by motenet")
}

/// Writes the files into `folder`, unless one of them would replace a file that no export wrote.
pub fn write(folder: &Path, tree: &Tree) -> Result<()> {
    let old = |path: &str| std::fs::read(folder.join(path)).ok();
    let (marked, plain): (Vec<_>, Vec<_>) = tree.iter().partition(|(_, bytes)| is_marked(bytes));
    // Both kinds of library have a linker fragment, so it says nothing of the files around it.
    let mut telling = marked.iter().filter(|(path, _)| !path.ends_with(".ld"));
    let is_export = telling.any(|(path, _)| old(path).is_some_and(|old| is_marked(&old)));
    // The marked files go first, so that an export that was cut short can be repeated.
    let ordered = [marked, plain].concat();
    for (path, new) in &ordered {
        let may_go = |old: Vec<u8>| {
            if is_marked(new) { is_marked(&old) } else { is_export || old == ***new }
        };
        if !old(path).is_none_or(may_go) {
            return Err(Error::in_file(&folder.join(path), "it exists, and no export wrote it")
                .fix("choose another --out or --name"));
        }
    }
    ordered.iter().try_for_each(|(path, bytes)| files::write(&folder.join(path), bytes))?;
    // A module may have been a file in an earlier copy of the core, and cannot be both.
    for module in tree.keys().filter_map(|path| path.strip_suffix("/mod.rs")) {
        let file = folder.join(module).with_extension("rs");
        if is_export && file.exists() {
            std::fs::remove_file(&file).map_err(Error::at(&file))?;
        }
    }
    Ok(())
}
