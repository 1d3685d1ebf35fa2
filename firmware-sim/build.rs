//! Embeds the core's and the firmware's source, so that an installed binary can build firmware.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    let variable = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let (package, core) = (variable("CARGO_MANIFEST_DIR"), variable("DEP_MOTENET_CORE_SOURCE"));
    // The workspace's lock file, or the copy that `cargo package` makes of it.
    let mut locks = package.ancestors().map(|folder| folder.join("Cargo.lock"));
    let lock = locks.find(|lock| lock.exists()).expect("cargo writes a lock file before it builds");
    let source = format!(
        "const CORE: &[File] = &[{}];\nconst FIRMWARE: &[File] = &[{}];\nconst LOCK: &str = include_str!({lock:?});\n",
        embed(&core, &["Cargo.toml", "build.rs", "src"]),
        embed(&package.join("firmware"), &[""]),
    );
    fs::write(variable("OUT_DIR").join("sources.rs"), source).expect("cargo made the folder");
}

/// Lists the files at these paths as `(name, text)` pairs, in a fixed order.
fn embed(root: &Path, paths: &[&str]) -> String {
    let mut pending: Vec<_> = paths.iter().map(|path| root.join(path)).collect();
    pending.iter().for_each(|path| println!("cargo::rerun-if-changed={}", path.display()));
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => {
                pending.extend(entries.map(|entry| entry.expect("it is readable").path()))
            }
            Err(_) => files.push(path),
        }
    }
    files.retain(|path| !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    files.sort();
    files.iter().fold(String::new(), |mut list, path| {
        let name =
            path.strip_prefix(root).expect("it is inside").to_string_lossy().replace('\\', "/");
        let _ = writeln!(list, "({name:?}, include_bytes!({path:?})),");
        list
    })
}
