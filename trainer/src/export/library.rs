//! A library with the model inside, for the user's own C or Rust firmware.

use askama::Template;
use motenet_core::file::Mote;
use motenet_core::meaning::{Source, Task};
use motenet_sim::application::Raw;
use motenet_sim::build::archive::{self, Claim};
use motenet_sim::build::{self, Crate, Target, Tree};
use motenet_sim::footprint::bounds::RECORD;
use motenet_sim::{Firmware, Footprint};

use super::Place;
use super::cores::SOFT;
use super::front_page::FrontPage;
use crate::network::Interface;
use crate::{Error, Result, files};

pub struct Library<'a> {
    pub mote: &'a Mote<'a>,
    /// What its files and symbols are called: a [valid name](check_name).
    pub name: &'a str,
    pub target: Target,
    /// The stack that was measured on the target, or 0.
    pub measured_stack_bytes: usize,
    /// The flash to keep free for retrained weights.
    pub stored: Option<Place>,
}

impl Library<'_> {
    /// `NAME.h`, `libNAME.a` and the linker fragment. With `soft`, the archive also holds a build
    /// for that target, for firmware that leaves the FPU alone. Rust must have the targets.
    pub fn c(&self, soft: Option<Target>) -> Result<Tree> {
        let name = self.name;
        let mut members = self.members(self.object(self.target)?, "")?;
        let mut soft_names = Vec::new();
        if let Some(soft) = soft {
            let object;
            (object, soft_names) = archive::renamed(&self.object(soft)?, SOFT)?;
            members.extend(self.members(object, SOFT)?);
            soft_names.extend(self.stored.as_ref().map(|_| format!("{name}_stored")));
            soft_names.sort();
        }
        let mut files = self.linker_fragment()?;
        files.insert(format!("{name}.h"), self.front_page(false, &soft_names)?.into());
        files.insert(format!("lib{name}.a"), archive::pack(self.target, &members)?.into());
        Ok(files)
    }

    /// One build's part of the archive. `NAME_stored` is a member of its own, so that only firmware
    /// that uses the place claims it.
    fn members(&self, object: Vec<u8>, suffix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let mut members = Vec::new();
        if let Some(place) = &self.stored {
            let claim = Claim {
                symbol: &format!("{}_stored{suffix}", self.name),
                address: place.range.start,
                owner: &format!("{}_claims", self.name),
                brings: &place.claims(),
            };
            members.push((format!("stored{suffix}.o"), claim.object(&object)?));
        }
        members.push((format!("motenet{suffix}.o"), object));
        Ok(members)
    }

    fn object(&self, target: Target) -> Result<Vec<u8>> {
        let name = self.name;
        let mut settings = format!(
            "macro_rules! symbol {{ ($($part:expr),+) => {{ concat!(\"{name}_\", $($part),+) }}; }}\n"
        );
        let mut source = Crate::new("library/mod.rs").model(self.mote);
        if let Some(stride) = self.stride() {
            settings += &format!("const STRIDE: u32 = {stride};\n");
            source = source.cfg("recording");
        }
        if self.classifies() {
            source = source.cfg("classifier");
        }
        if Interface::of(self.mote).conventions.deep_pixels {
            source = source.cfg("deep_pixels");
        }
        files::read(&source.file("name.rs", settings).object(target)?)
    }

    /// A crate that holds a [copy of the core](build::exported_core), and the linker fragment.
    pub fn rust(&self, full_core: bool) -> Result<Tree> {
        let name = self.name;
        let manifest = format!(
            r#"# A neural network, exported by motenet.
[package]
name = "{name}"
version = "0.1.0"
edition = "2024"
rust-version = "{}"
publish = false

[features]
# For a `thumbv8m.main` chip that lacks the DSP extension.
no-dsp = ["motenet-core/no-dsp"]

[dependencies]
bytemuck = {{ version = "1", default-features = false }}
motenet-core = {{ package = "{name}-motenet-core", path = "core", default-features = false }}
"#,
            env!("CARGO_PKG_RUST_VERSION")
        );
        let mut files = self.linker_fragment()?;
        files.insert("Cargo.toml".into(), manifest.into_bytes().into());
        files.insert("model.mote".into(), self.mote.bytes().to_vec().into());
        files.insert("src/lib.rs".into(), self.front_page(true, &[])?.into());
        files.insert("src/plan.rs".into(), build::declaration(self.mote).into_bytes().into());
        let classifier = self.classifies().then_some("classifier.rs");
        let recording = self.stride().map(|_| "recording.rs");
        for module in [Some("api.rs"), classifier, recording].into_iter().flatten() {
            let source = build::firmware_file(&format!("crate/{module}")).expect("it is embedded");
            files.insert(format!("src/{module}"), source.into());
        }
        let core = build::exported_core(&format!("{name}-motenet-core"), self.target, full_core);
        files.extend(core.into_iter().map(|(path, bytes)| (format!("core/{path}"), bytes)));
        Ok(files)
    }

    fn classifies(&self) -> bool {
        self.mote.header().task == Task::Classify
    }

    fn stride(&self) -> Option<u32> {
        let Source::Recording { stride } = self.mote.header().source else { return None };
        Some(stride)
    }

    fn front_page(&self, rust: bool, soft_names: &[String]) -> Result<Vec<u8>> {
        let bound = |isa| Footprint::bound(self.mote, isa, Firmware::Fixed).stack_bytes;
        let stack_bytes = match self.target {
            Target::Chip(isa) => {
                Some([bound(isa).max(self.measured_stack_bytes), bound(isa.without_fpu())])
            }
            Target::Host => None,
        };
        let page = FrontPage {
            rust,
            name: self.name,
            upper: self.name.to_uppercase(),
            target: self.target,
            plan: self.mote.plan(),
            interface: Interface::of(self.mote),
            stride: self.stride(),
            raw: Raw::of(self.mote),
            stack_bytes,
            stack_is_bounded: RECORD.other_compiler().is_none(),
            stored: self.stored.as_ref(),
            soft_names,
        };
        Ok(page.render().map_err(Error::new)?.into_bytes())
    }

    fn linker_fragment(&self) -> Result<Tree> {
        let Some(place) = &self.stored else { return Ok(Tree::new()) };
        let fragment = place.linker_fragment(self.name)?.into_bytes();
        Ok(Tree::from([(format!("{}.ld", self.name), fragment.into())]))
    }
}

/// Checks that a name can start C's symbols and name a Rust crate.
pub fn check_name(name: &str) -> Result<()> {
    const TAKEN: &str = "abstract alloc as async await become box break bytemuck const continue core crate do dyn \
        else enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
        pub ref return self static std stddef stdint struct super test trait true try type typeof unsafe \
        unsized use virtual where while yield";
    let is_identifier = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.len() <= 64
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_identifier && !TAKEN.split(' ').any(|taken| taken.eq_ignore_ascii_case(name)) {
        return Ok(());
    }
    let cause = if is_identifier { "is taken by C or Rust" } else { "is not an identifier" };
    Err(Error::new(format!("the name {name:?} {cause}"))
        .fix("give --name a letter, then letters, digits or _, such as `gestures`"))
}
