//! Quickly trained models, made once for all the tests that simulate or export them.

use std::sync::LazyLock;

use crate::support::Folder;

/// `softmax` from five seeds. Each trains for a different time, so that their scales differ.
static DIGITS: LazyLock<[Vec<u8>; 5]> = LazyLock::new(|| {
    let arguments = |seed| format!("softmax --seed {seed} --steps {}", 100 + 20 * seed);
    [1, 2, 3, 4, 5].map(|seed| Folder::trained(&arguments(seed)).read("model.mote"))
});

/// Tells slow waves from fast ones, in windows of 16 readings that start 5 apart.
static WAVES: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = Folder::new();
    for (class, pace) in [("slow", 0.2), ("fast", 1.3)] {
        for take in 0..8 {
            let phases = (0..80).map(|time| take as f32 + time as f32 * pace);
            folder.write(&format!("waves/{class}/{take}.csv"), recording(phases));
        }
    }
    let layers = "{ type = 'conv', filters = 4, kernel = 3 }, { type = 'relu' }, { type = 'dense', units = 2 }";
    folder.write("waves.toml", format!("[data]\npath = 'waves'\nwindow = 16\nstride = 5\n[model]\nlayers = [{layers}]\n[train]\nepochs = 60\n"));
    folder.json("train waves.toml --out .");
    folder.read("model.mote")
});

/// A CSV file of two channels in different units, one of them with a name that would end a comment.
pub fn recording(phases: impl Iterator<Item = f32>) -> String {
    let rows = phases.map(|phase| {
        format!("{},{}\n", (900.0 * phase.sin()) as i16, (50.0 + 20.0 * phase.cos()) as i16)
    });
    format!("x */ oops,y\n{}", rows.collect::<String>())
}

impl Folder {
    /// A folder that holds `digits1.mote` to `digits5.mote`, and `waves.mote`.
    pub fn with_models() -> Self {
        let folder = Self::with("waves.mote", &*WAVES);
        for (bytes, seed) in DIGITS.iter().zip(1..) {
            folder.write(&format!("digits{seed}.mote"), bytes);
        }
        folder
    }
}
