//! Runs each page's commands in order, in a folder of its own, and compares the output that it shows.
//!
//! A command is a line of an `sh` block that starts motenet. A `text output` block holds lines that
//! the commands before it printed, with any numbers.

use std::path::Path;
use std::process::Command;

use motenet::data::npy;
use motenet_core::model::Element;

use super::Page;
use crate::new::{ring, waves};
use crate::serial::Running;
use crate::support::{Finished, Folder, ROOT, fixture};

/// What the manual calls the port of a served board.
const PORT: &str = "/dev/pts/3";

/// Someone who follows one page.
struct Reader {
    folder: Folder,
    server: Option<(Running, String)>,
    /// The [`pattern`] of each line that was printed.
    seen: Vec<String>,
}

impl Reader {
    fn follow(&mut self, line: &str) {
        let line = line.split(" #").next().unwrap().replace("cargo run --release --", "motenet");
        if !line.contains("motenet ") || line.starts_with("cargo ") {
            return;
        }
        println!("$ {line}");
        let words: Vec<_> = line.split_whitespace().collect();
        // What follows `new` and `--out` is written, not read.
        let read = words.array_windows().filter(|[before, _]| !["new", "--out"].contains(before));
        read.for_each(|[_, word]| self.bring(word));
        let trains = ["run", "train"].contains(&words[1]) && !words.contains(&"--steps");
        let line = if trains { format!("{line} --steps 200") } else { line.clone() };
        let port = self.server.as_ref().map_or(PORT, |(_, port)| port);
        let line = line.replace(PORT, port);

        let printed = if line.contains("--serve") {
            let (server, said) = Running::until_first_line(self.shell(&format!("exec {line}")));
            let port = said.split(' ').find(|word| word.starts_with("/dev/")).unwrap().to_owned();
            let said = said.replace(&port, PORT);
            self.server = Some((server, port));
            said
        } else {
            let Finished { stdout, stderr, .. } = Finished::of(&mut self.shell(&line)).exits(0);
            stdout + &stderr
        };
        println!("{printed}");
        self.seen.extend(printed.lines().map(pattern));
    }

    /// The binary is on its path, and so is a stand-in for probe-rs with an STM32's flash.
    fn shell(&self, line: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_motenet")).parent().unwrap().display();
        let path =
            format!("{binaries}:{ROOT}/trainer/tests/cli/mocks:{}", std::env::var("PATH").unwrap());
        let mut shell = self.folder.tool("bash -c");
        shell.arg(line).env("PATH", path).env("ORIGIN", 0x0800_0000.to_string());
        shell
    }

    /// Makes a file that the manual expects its reader to have.
    fn bring(&self, name: &str) {
        let (folder, path) = (&self.folder, self.folder.path(name));
        match name {
            _ if path.exists() => {}
            "recordings/" => {
                waves(folder, 3);
                std::fs::rename(folder.path("waves"), path).unwrap();
            }
            "gestures.toml" => {
                self.bring("recordings/");
                folder.json("new gestures.toml --data recordings/");
            }
            "parts.csv" | "new-parts.csv" => folder.write(name, ring(200)),
            "out/parts/model.mote" => {
                self.bring("parts.csv");
                folder.json("new parts.toml --data parts.csv");
                folder.json("train parts.toml --steps 200");
            }
            "out/small/model.mote" => _ = folder.json("train small --steps 100"),
            "gestures.tflite" => folder.write(name, fixture("signal")),
            "model.tflite" => folder.write(name, fixture("digits")),
            "float.tflite" => folder.write(name, fixture("float_digits")),
            "tensors.npy" => npy::write(&path, &[2, 784], Element::I8, &[0; 2 * 784]).unwrap(),
            "one.jpg" => {
                let ink = |x, y| (30..34).contains(&x) && (10..54).contains(&y);
                let pixel = |x, y| image::Luma([if ink(x, y) { 0u8 } else { 255 }]);
                image::GrayImage::from_fn(64, 64, pixel).save(path).unwrap();
            }
            "firmware.hex" => folder.write(name, ":04000000636F646561\n:00000001FF\n"),
            "flash" => folder.write("chip", vec![0xFF; 1 << 20]),
            _ => {}
        }
    }
}

/// A line's words, with `#` for each number.
fn pattern(line: &str) -> String {
    let words = line.split([' ', '(']).filter(|word| !word.is_empty());
    let is_number = |word: &str| word.starts_with(|first: char| first.is_ascii_digit());
    Vec::from_iter(words.map(|word| if is_number(word) { "#" } else { word })).join(" ")
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn every_command_works_and_prints_what_is_shown() {
    let mut compared = 0;
    for page in Page::all() {
        println!("== {}", page.path.display());
        let mut reader = Reader { folder: Folder::new(), server: None, seen: Vec::new() };
        for (language, text) in page.blocks() {
            for line in text.lines().filter(|line| !["", "[…]"].contains(line)) {
                match language {
                    "sh" => reader.follow(line),
                    "text output" => {
                        assert!(reader.seen.contains(&pattern(line)), "nothing printed: {line}");
                        compared += 1;
                    }
                    "console" | "bash" | "shell" => panic!("use `sh`, which this test runs"),
                    _ => {}
                }
            }
        }
    }
    assert!(compared > 0);
}
