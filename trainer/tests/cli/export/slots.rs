//! The C library's two slots, driven by `slots.c` on the desktop.

use motenet_core::wire::ModelId;

use super::succeed;
use crate::support::{Finished, Folder};

#[test]
#[ignore = "needs a C compiler"]
fn c_firmware_updates_its_weights_through_callbacks_and_survives_each_power_cut() {
    let folder = Folder::with_models();
    folder.json("export digits1.mote --format c --board host --name digits --out digits");
    folder.write("slots.c", include_str!("slots.c"));
    let flags = "-std=c99 -Wall -Wextra -Wpedantic -Werror -Idigits -Ldigits";
    let checksum = |seed| ModelId::of(&folder.read(&format!("digits{seed}.mote"))).checksum;
    let program = folder.path("slots");
    let checksums = [1, 2, 3].map(|seed| checksum(seed).to_string());
    for (unit, ecc) in [(8, 0), (8, 1), (16, 1), (32, 1)] {
        succeed(
            &folder,
            &format!("cc {flags} -DUNIT={unit} -DECC={ecc} slots.c -ldigits -o slots"),
        );
        Finished::of(folder.tool(program.to_str().unwrap()).args(&checksums)).exits(0);
    }
}
