//! Serial frames, as a device hears them and as the host does.
//!
//! An input is a list of records: a byte for the kind, a byte for the length, and that many bytes.
//! They go on the line as they are if the kind is `RAW`, and otherwise inside a good frame.

use std::io::ErrorKind;
use std::sync::LazyLock;
use std::time::Duration;

use motenet::network::ModelFile;
use motenet_core::device::Device;
use motenet_core::file::CRC;
use motenet_core::model::{Model, Shape, dense};
use motenet_core::wire::{self, Framer, Offer, Reply, Request};
use motenet_sim::link::{Link, Update};
use motenet_sim::mock_flash::{Geometry, MockFlash};

use super::Target;
use crate::port::{exchange, port};
use crate::random::Case;

const RAW: u8 = 0;
const GEOMETRY: Geometry = Geometry { erase_bytes: 256, write_bytes: 4, erased: 0xFF };
const INPUT: [u8; 3] = [1, 2, 3];

/// The built-in model, and one to replace it.
static MODELS: LazyLock<[(ModelFile, Vec<u8>); 2]> = LazyLock::new(|| {
    [2, 5].map(|units| {
        let input = Shape::vector(INPUT.len());
        let model = Case::with_numbers(1, Model::new(input, &[dense(units)])).encode();
        let output = model.run(&INPUT).outputs;
        (model, output)
    })
});

pub(super) const SERIAL: Target = Target {
    name: "serial",
    seeds,
    accepts: |input| {
        let replies = device_hears(input);
        host_hears(input) | replies.iter().any(|reply| wire::parse(reply) == Some(Reply::Done))
    },
};

/// The requests of a good update, in order, with the model in pieces of `chunk_bytes`.
pub fn requests<'a>(update: &Update<'a>, chunk_bytes: usize) -> Vec<Request<'a>> {
    let chunks = (0..).step_by(chunk_bytes).zip(update.mote.bytes().chunks(chunk_bytes));
    let mut requests = vec![Request::Hello, Request::Begin(Offer::of(&update.mote))];
    requests.extend(chunks.map(|(offset, bytes)| Request::Write { offset, bytes }));
    requests.extend([
        Request::Check { signature: update.signature },
        Request::Input { offset: 0, bytes: update.input },
        Request::Run { input_checksum: CRC.checksum(update.input) },
        Request::Output { offset: 0 },
        Request::Switch { output_checksum: CRC.checksum(update.output) },
    ]);
    requests
}

fn update(index: usize) -> Update<'static> {
    let (model, output) = &MODELS[index];
    Update { mote: *model.mote(), signature: &[], input: &INPUT, output }
}

fn seeds() -> Vec<Vec<u8>> {
    let record = |kind: usize, bytes: &[u8]| [&[kind as u8, bytes.len() as u8], bytes].concat();
    let (mut framed, mut raw, mut framer) = (Vec::new(), Vec::new(), Framer::default());
    for (request, sequence) in [1, 0].iter().flat_map(|&n| requests(&update(n), 101)).zip(1..) {
        let frame = framer.emit(sequence as u32, &request).unwrap().to_vec();
        raw.extend(record(RAW.into(), &frame));
        framed.extend(record(sequence, &messages(&frame)[0]));
    }
    let replies = device_hears(&framed).iter().flat_map(|reply| record(1, reply)).collect();
    vec![framed, raw, replies]
}

fn records(mut input: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let &[kind, length] = input.split_off(..2)? else { return None };
        Some((kind, input.split_off(..usize::from(length))?))
    })
}

/// The bytes that a record puts on the line.
fn on_the_line((kind, bytes): (u8, &[u8]), sequence: u32) -> Vec<u8> {
    /// Serialises as its bytes alone, with no length.
    struct Message<'a>(&'a [u8]);
    impl serde::Serialize for Message<'_> {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            use serde::ser::SerializeTuple;
            let mut tuple = serializer.serialize_tuple(self.0.len())?;
            self.0.iter().try_for_each(|byte| tuple.serialize_element(byte))?;
            tuple.end()
        }
    }
    match kind {
        RAW => bytes.to_vec(),
        _ => Framer::default().emit(sequence, &Message(bytes)).unwrap().to_vec(),
    }
}

fn messages(line: &[u8]) -> Vec<Vec<u8>> {
    let mut framer = Framer::default();
    line.iter().filter_map(|&byte| Some(framer.push(byte)?.message.to_vec())).collect()
}

/// Gives the device's replies. It must answer each good frame, and keep its model over a restart.
fn device_hears(input: &[u8]) -> Vec<Vec<u8>> {
    let (built_in, mut arena, mut replies) = (update(0).mote, [0; 64], Vec::new());
    let mut device = Device::new(built_in, MockFlash::new(GEOMETRY, 6), &mut arena);
    for record @ (kind, _) in records(input) {
        let answers = messages(&exchange(&mut device, &on_the_line(record, kind.into())));
        assert!(kind == RAW || !answers.is_empty(), "a good frame went unanswered");
        replies.extend(answers);
    }
    assert!(replies.iter().all(|reply| wire::parse::<Reply>(reply).is_some()));
    let (active, flash) = (device.model().unwrap().0.checksum(), device.flash().restarted());
    assert_eq!(Device::new(built_in, flash, &mut arena).model().unwrap().0.checksum(), active);
    replies
}

/// Answers each request with the next record. Gives whether the host got as far as connecting.
fn host_hears(input: &[u8]) -> bool {
    let mut records = records(input);
    let port = port(|frame| {
        let mut framer = Framer::default();
        let sequence = frame.iter().find_map(|&byte| Some(framer.push(byte)?.sequence)).unwrap();
        Ok(on_the_line(records.next().ok_or(ErrorKind::BrokenPipe)?, sequence))
    });
    let Ok(mut link) = Link::connect(port, Duration::from_secs(5)) else { return false };
    let _ = link.install(&update(1), |_| ()).map_err(|error| error.to_string());
    let _ = link.infer(&INPUT, &mut [0; 5]).map_err(|error| error.to_string());
    true
}
