//! The source that this binary carries, and the manifests that go with it.

use std::borrow::Cow;

use toml::Table;

type File = (&'static str, &'static [u8]);

include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// Files by their path, with `/` between folders.
pub type Tree = std::collections::BTreeMap<String, Cow<'static, [u8]>>;

fn tree(files: &[File]) -> Tree {
    files.iter().map(|&(name, bytes)| (name.into(), bytes.into())).collect()
}

/// Everything in `firmware/`, and a lock file that pins the dependencies to the host's versions.
pub(super) fn firmware() -> Tree {
    let mut files = tree(FIRMWARE);
    files.insert("Cargo.lock".into(), LOCK.as_bytes().into());
    files
}

/// A copy of the core, as a package of this name. Copies with different names can share a program.
pub(super) fn core(name: &str, edit_manifest: impl FnOnce(&mut Table)) -> Tree {
    let mut files = tree(CORE);
    let manifest = files.get_mut("Cargo.toml").expect("the build script embeds it");
    let mut table: Table = toml::from_slice(manifest).expect("cargo has parsed it");
    // A packaged manifest lists targets whose files are not embedded.
    table.retain(|key, _| !["dev-dependencies", "test", "bench", "example"].contains(&key));
    let package = table["package"].as_table_mut().expect("cargo has parsed it");
    package.retain(|key, _| !["links", "readme"].contains(&key));
    package.insert("name".into(), name.into());
    table.extend(toml::toml! {
        [lib]
        name = "motenet_core"
        test = false
        doctest = false
    });
    edit_manifest(&mut table);
    *manifest = table.to_string().into_bytes().into();
    files
}

pub fn firmware_file(path: &str) -> Option<&'static [u8]> {
    FIRMWARE.iter().find(|(name, _)| *name == path).map(|&(_, bytes)| bytes)
}
