//! Whole frames with any contents, in any order, neither crash a device nor cost it its model.

use fastrand::Rng;
use motenet_core::model::{Shape, dense};
use motenet_core::wire::{self, CHUNK_BYTES, Framer, ModelId, Offer, Reply, Request};
use motenet_tests::fuzz::serial;

use crate::bench::{ARENA_WORDS, Sample, connect};

/// The same kind of request, with a number at or past an edge.
fn distorted<'a>(request: Request<'a>, random: &mut Rng) -> Request<'a> {
    let edges = [0, 1, 12, 255, 2032, 2033, u32::MAX, random.u32(..)];
    let number = random.choice(edges).unwrap();
    match request {
        Request::Input { bytes, .. } => Request::Input { offset: number, bytes },
        Request::Run { .. } => Request::Run { input_checksum: number },
        Request::Output { .. } => Request::Output { offset: number },
        Request::Begin(offer) => {
            Request::Begin(Offer { model: ModelId { bytes: number, ..offer.model }, ..offer })
        }
        Request::Write { offset, bytes } if random.bool() => {
            Request::Write { offset, bytes: &[0xFF; CHUNK_BYTES][..bytes.len()] }
        }
        Request::Write { bytes, .. } => Request::Write { offset: number, bytes },
        Request::Switch { .. } => Request::Switch { output_checksum: number },
        other => other,
    }
}

#[test]
fn every_request_gets_a_reply_and_the_device_keeps_a_whole_model() {
    let models = [2, 20, 30].map(|units| Sample::new(Shape::vector(3), &[dense(units)], 1));
    let mut arena = [0; ARENA_WORDS];
    let mut random = Rng::with_seed(1);
    let mut framer = Framer::default();
    let mut device = models[0].device(&mut arena);
    let (mut sequence, mut active) = (0, [0; 3]);
    for round in 0..3000 {
        let requests = serial::requests(&models[random.usize(1..3)].update(), CHUNK_BYTES);
        for &request in &requests {
            sequence += 1;
            let frame = match random.u8(..16) {
                0 => continue,
                1 => framer.emit(sequence, &distorted(request, &mut random)),
                2 => framer.emit(sequence, random.choice(&requests).unwrap()),
                3 => framer.emit(sequence, &[random.u8(..10), random.u8(..), random.u8(..)]),
                _ => framer.emit(sequence, &request),
            };
            let mut reply = [0; 2 * CHUNK_BYTES];
            device.receive(frame.unwrap(), &mut &mut reply[..]).unwrap();
            let answers = |frame: wire::Frame| {
                frame.sequence == sequence && wire::parse::<Reply>(frame.message).is_some()
            };
            let answered = reply.iter().any(|&byte| framer.push(byte).is_some_and(answers));
            assert!(answered, "round {round}");
        }
        let mut link = connect(&mut device);
        let running = models.iter().position(|model| model.runs_on(&mut link));
        active[running.unwrap_or_else(|| panic!("no model after round {round}"))] += 1;
    }
    assert!(active[1] > 100 && active[2] > 100, "{active:?}");
}
