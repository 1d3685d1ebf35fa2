//! Quickly trained models, made once for all the tests that simulate or export them.

use std::sync::LazyLock;

use crate::support::Folder;

/// `softmax` from five seeds. Each trains for a different time, so that their scales differ.
static DIGITS: LazyLock<[Vec<u8>; 5]> = LazyLock::new(|| {
    let folder = Folder::new();
    [1, 2, 3, 4, 5].map(|seed| {
        folder.json(&format!("train softmax --seed {seed} --steps {} --out .", 100 + 20 * seed));
        folder.read("model.mote")
    })
});

/// Tells slow waves from fast ones, in windows of 16 readings that start 5 apart.
static WAVES: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = Folder::new();
    for (class, pace) in [("slow", 0.2), ("fast", 1.3)] {
        for take in 0..8 {
            folder.write(
                &format!("waves/{class}/{take}.csv"),
                recording((0..80).map(|time| take as f32 + time as f32 * pace)),
            );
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
        let folder = Self::new();
        for (bytes, seed) in DIGITS.iter().zip(1..) {
            folder.write(&format!("digits{seed}.mote"), bytes);
        }
        folder.write("waves.mote", &*WAVES);
        folder
    }

    /// Another program than motenet, to be started in the folder. `line` is split at spaces.
    pub fn tool(&self, line: &str) -> std::process::Command {
        let mut words = line.split_whitespace();
        let mut command = std::process::Command::new(words.next().unwrap());
        command.current_dir(self.path("")).args(words);
        command
    }
}
