//! Model files and `.tflite` files. A model that is accepted is also run.

use std::hint::black_box;
use std::mem::offset_of;

use motenet::import::{ImportOptions, import};
use motenet::limits;
use motenet::network::ModelFile;
use motenet_core::Fixed;
use motenet_core::file::{Aligned, Mote, Prefix, Program};
use motenet_sim::{Core, Firmware, Footprint};

use super::{Target, file, with_mended_crc};
use crate::random::Case;
use crate::vectors;

motenet_core::model!(Net: Shape::image(6, 5, 2) => [
    conv(3, 3).same(), relu(), max_pool(2), depthwise(2), dense(4), tanh(), dense(3)
]);

pub const MOTE: Target = Target {
    name: "mote",
    seeds: || {
        let cases = (0..200).map(Case::new).chain([Case::with_numbers(0, Net::MODEL)]);
        let files = cases.map(|case| case.encode().bytes().to_vec());
        files.filter(|file| file.len() < 4096).collect()
    },
    accepts: |input| {
        let bytes = mended_model(input);
        let mut flash = Aligned([0xFF; 4096]);
        flash.0.iter_mut().zip(&bytes).for_each(|(flash, &byte)| *flash = byte);
        if let Ok(fixed) = Net::load(&flash.0) {
            run(&fixed);
        }
        ModelFile::new(&bytes).map(|model| try_out(&model)).is_ok()
    },
};

pub const TFLITE: Target = Target {
    name: "tflite",
    seeds: || vectors::fixtures().iter().map(|one| std::fs::read(&one.path).unwrap()).collect(),
    accepts: |input| {
        let imported = import(&file("model.tflite", input), &ImportOptions::default());
        imported.map(|imported| try_out(&imported.model)).is_ok()
    },
};

fn try_out(model: &ModelFile) {
    let mote = model.mote();
    black_box(model.interface());
    for firmware in [Firmware::Fixed, Firmware::Loader] {
        black_box(Footprint::bound(mote, Core::CortexM0, firmware).ram_bytes());
    }
    run(mote);
}

/// The bytes with the length and the CRC that a model file has, if they are whole words.
pub fn mended_model(input: &[u8]) -> Vec<u8> {
    let (mut bytes, length) = (input.to_vec(), (input.len() as u32).to_le_bytes());
    if input.len().is_multiple_of(4) {
        let field = bytes.iter_mut().skip(offset_of!(Prefix, file_bytes));
        field.zip(length).for_each(|(byte, mended)| *byte = mended);
    }
    with_mended_crc(bytes)
}

/// Whether a model is small enough to run by the thousand.
pub fn is_quick(mote: &Mote<impl Program>) -> bool {
    let work = mote.steps().map(|step| limits::operations(&step)).fold(0, usize::saturating_add);
    work <= 1 << 17 && mote.plan().arena_bytes <= 1 << 17
}

fn run(mote: &Mote<impl Program>) {
    if !is_quick(mote) {
        return;
    }
    let plan = mote.plan();
    let mut arena = vec![0x1234_5678; plan.arena_bytes / 4];
    let mut session = mote.session(&mut arena).unwrap();
    let _ = session.fill(&vec![1u8; plan.input.shape.values()]);
    session.run();
    session.run_portable_while(|_, _| true);
    black_box((session.class(), session.values().sum::<f32>(), mote.labels().get(1)));
    black_box((session.probabilities().sum::<f32>(), mote.clipped(&[1u8]), mote.input_range(1)));
}
