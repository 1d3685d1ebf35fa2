//! `sim --serve`, `verify` and `flash --port` against emulated boards.

#![cfg(unix)]

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use motenet_sim::Machine;
use motenet_sim::qemu::Emulator;
use serialport::{SerialPort, TTYPort};

use crate::support::Folder;

/// A command that is killed when this is dropped.
pub struct Running(pub Child);

impl Running {
    /// Starts a command, and waits for the first line that it prints.
    pub fn until_first_line(mut command: Command) -> (Self, String) {
        let mut running = Self(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(running.0.stdout.as_mut().unwrap()).lines();
        let first = lines.next().expect("it prints a line").unwrap();
        (running, first)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn serve(folder: &Folder, options: &str) -> (Running, String) {
    let command = folder.command(&format!("sim {options} --engine qemu --serve --json"));
    let (server, line) = Running::until_first_line(command);
    let serving: serde_json::Value = serde_json::from_str(&line).unwrap();
    (server, serving["port"].as_str().expect(&line).into())
}

/// Runs `flash` through a relay, and kills it in the middle of a frame, half-way through the model.
fn kill_flash_half_way(folder: &Folder, model: &str, port: &str) {
    let (mut relay, entrance) = TTYPort::pair().unwrap();
    let mut device = serialport::new(port, 115_200).exclusive(false).open().unwrap();
    let line = format!("flash {model} --port {}", entrance.name().unwrap());
    let mut flash = Running(folder.command(&line).spawn().unwrap());
    let (mut left, mut bytes) = (folder.read(model).len() / 2, [0; 64]);
    relay.set_timeout(Duration::from_millis(1)).unwrap();
    while left > 0 {
        assert!(flash.0.try_wait().unwrap().is_none(), "flash ended by itself");
        let count = relay.read(&mut bytes[..left.min(64)]).unwrap_or(0);
        device.set_timeout(Duration::from_secs(10)).unwrap();
        device.write_all(&bytes[..count]).unwrap();
        left -= count;
        device.set_timeout(Duration::ZERO).unwrap();
        let count = device.read(&mut bytes).unwrap_or(0);
        relay.write_all(&bytes[..count]).unwrap();
    }
}

#[test]
#[ignore = "needs QEMU and thumbv6m-none-eabi"]
fn a_served_microbit_takes_a_model_of_another_shape_and_outlives_a_killed_flash() {
    let folder = Folder::new();
    for recipe in ["small", "softmax", "mlp"] {
        folder.json(&format!("train {recipe} --steps 20 --out {recipe}"));
    }
    let (server, port) = serve(&folder, "small/model.mote --board microbit --firmware loader");
    let verify = |model: &str| folder.run(&format!("verify {model} --port {port} --samples 10"));
    let flash = |model: &str| folder.run(&format!("flash {model} --board microbit --port {port}"));

    let verified =
        folder.json(&format!("verify small/model.mote --port {port} --data mnist --samples 20"));
    assert_eq!([&verified["samples"], &verified["mismatches"]], [20, 0]);
    flash("softmax/model.mote").exits(0);
    verify("softmax/model.mote").exits(0).says("all 10 are the host's");
    verify("small/model.mote").exits(4).says("holds another model");

    kill_flash_half_way(&folder, "small/float.mote", &port);
    verify("softmax/model.mote").exits(0);
    flash("small/float.mote").exits(0);
    verify("small/float.mote").exits(0);

    // Without a board to check against, it is the device that refuses.
    folder.run(&format!("flash mlp/model.mote --port {port}")).exits(3).says("a slot has");
    verify("small/float.mote").exits(0);

    // The far end of the port is QEMU's, so the line hangs up when QEMU ends.
    let patient = serialport::new(&port, 115_200).timeout(Duration::from_secs(20));
    let mut line = patient.exclusive(false).open().unwrap();
    drop(server);
    if cfg!(target_os = "linux") {
        let ended = line.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
        assert_ne!(ended, Err(ErrorKind::TimedOut), "QEMU outlives a killed motenet");
    }
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn each_exactly_emulated_board_answers_on_its_own_uart() {
    let folder = Folder::trained("softmax --steps 20");
    for board in ["stm32f405", "hifive1", "mps2-an386"] {
        let (_server, port) = serve(&folder, &format!("model.mote --board {board}"));
        folder.run(&format!("verify model.mote --port {port} --samples 3")).exits(0);
        folder.run(&format!("flash float.mote --port {port}")).exits(1).says("no slots");
    }
}

#[test]
#[ignore = "needs QEMU and thumbv6m-none-eabi"]
fn an_exported_elf_boots_and_answers() {
    let folder = Folder::trained("linear");
    folder.json("export model.mote --format elf --board microbit --out firmware.elf");
    let (mut far_end, port) = TTYPort::pair().unwrap();
    let elf = folder.path("firmware.elf");
    let piped = |qemu: &mut Command| {
        qemu.args(["-serial", "stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    };
    let mut qemu = Emulator::start(Machine::Microbit, &elf, piped).unwrap();
    let (mut stdin, mut stdout) = (qemu.stdin.take().unwrap(), qemu.stdout.take().unwrap());
    far_end.set_timeout(Duration::from_secs(60)).unwrap();
    let mut twin = far_end.try_clone_native().unwrap();
    std::thread::spawn(move || std::io::copy(&mut far_end, &mut stdin));
    std::thread::spawn(move || std::io::copy(&mut stdout, &mut twin));
    folder.run(&format!("verify model.mote --port {}", port.name().unwrap())).exits(0);
}

#[test]
fn a_port_or_board_that_cannot_work_is_named_with_its_remedy() {
    let folder = Folder::trained("linear");
    folder.run("verify model.mote --port missing").exits(1).says("missing: cannot open it");
    folder.run("sim model.mote --board pico --serve").exits(1).says("use one of microbit");
    folder.run("export model.mote --format elf --board pico --out a.elf").exits(1).says("microbit");

    let (_far_end, port) = TTYPort::pair().unwrap();
    let port = port.name().unwrap();
    let terminal = serialport::new(&port, 9600).exclusive(false).open().unwrap();
    folder.run(&format!("flash model.mote --port {port}")).exits(1).says("close the terminal");
    drop(terminal);
    folder.run(&format!("flash model.mote --port {port}")).exits(1).says("did not answer");
}

#[test]
fn verify_exits_4_when_a_device_with_the_right_model_gives_other_bytes() {
    use motenet_core::file::CRC;
    use motenet_core::wire::{self, Framer, ModelId, PROTOCOL, Reply, Request, Status};

    let folder = Folder::trained("linear");
    let model = ModelId::of(&folder.read("model.mote"));
    let status = Status { protocol: PROTOCOL, model, slot_bytes: 0, arena_bytes: 0 };
    let (mut far_end, port) = TTYPort::pair().unwrap();
    far_end.set_timeout(Duration::from_secs(60)).unwrap();
    std::thread::spawn(move || {
        let (mut framer, mut byte, output) = (Framer::default(), [0], 9f32.to_le_bytes());
        while far_end.read_exact(&mut byte).is_ok() {
            let Some(frame) = framer.push(byte[0]) else { continue };
            let reply = match wire::parse(frame.message).unwrap() {
                Request::Hello => Reply::Status(status),
                Request::Run { .. } => Reply::Ran { output_checksum: CRC.checksum(&output) },
                Request::Output { .. } => Reply::Output(&output),
                _ => Reply::Done,
            };
            let sequence = frame.sequence;
            far_end.write_all(framer.emit(sequence, &reply).unwrap()).unwrap();
        }
    });
    let line = format!("verify model.mote --port {} --samples 5 --json", port.name().unwrap());
    assert_eq!(folder.run(&line).exits(4).says("first at sample 0").json()["mismatches"], 5);
}
