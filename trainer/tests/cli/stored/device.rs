//! The stored frames and flash slots, against a device that has `f32.mote` built in.

use motenet_core::device::Device;
use motenet_core::file::Stored;
use motenet_core::slots::Flash;
use motenet_sim::mock_flash::{Geometry, MockFlash};

use super::releases;
use crate::support::Folder;

const PAGE_BYTES: usize = 256;

pub type Loader<'a> = Device<'a, Stored<'a>, MockFlash>;

/// Starts the device. Its slots hold `image`, or else leftovers.
pub fn start(folder: &Folder, image: &[u8], work: impl FnOnce(&mut Loader)) {
    let geometry = Geometry { erase_bytes: PAGE_BYTES, write_bytes: 4, erased: 0xFF };
    let mut flash = MockFlash::new(geometry, 16);
    for (page, offset) in image.chunks(PAGE_BYTES).zip((0..).step_by(PAGE_BYTES)) {
        flash.erase(offset).and_then(|()| flash.write(offset, page)).unwrap();
    }
    work(&mut Device::new(*folder.model("f32").mote(), flash, &mut [0; 256]));
}

/// A request's frame and the device's reply, as two lines of `serial.txt`.
pub fn exchange(device: &mut Loader, frame: &[u8]) -> String {
    let mut reply = [0; motenet_core::wire::FRAME_BYTES];
    let mut room = &mut reply[..];
    device.receive(frame, &mut room).unwrap();
    let unused = room.len();
    let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!(" {byte:02X}")));
    format!(">{}\n<{}\n", hex(frame), hex(&reply[..reply.len() - unused]))
}

#[test]
fn frames_get_the_same_replies_and_leave_the_same_slots() {
    for folder in releases() {
        let stored = folder.text("serial.txt");
        start(&folder, &[], |device| {
            for request in stored.lines().filter_map(|line| line.strip_prefix("> ")) {
                let frame = request.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap());
                let now = exchange(device, &Vec::from_iter(frame));
                assert!(stored.contains(&now), "{now}");
            }
            assert_eq!(device.flash().bytes(), folder.read("slots.bin"));
        });
    }
}

#[test]
fn slots_give_their_newest_whole_model() {
    for folder in releases() {
        let mut image = folder.read("slots.bin");
        for name in ["int4", "regression", "f32"] {
            start(&folder, &image, |device| {
                assert_eq!(device.model().unwrap().0.bytes(), folder.model(name).bytes());
            });
            // The newest is in the first slot, and the one before it in the second.
            image[if name == "int4" { 0 } else { 8 * PAGE_BYTES } + 100] ^= 1;
        }
    }
}
