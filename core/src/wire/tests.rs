use std::vec::Vec;

use super::*;

fn emitted(sequence: u32, message: &impl Serialize) -> Vec<u8> {
    Framer::default().emit(sequence, message).unwrap().to_vec()
}

/// The sequence number and message of each whole frame.
fn received(bytes: &[u8]) -> Vec<(u32, Vec<u8>)> {
    let mut framer = Framer::default();
    let mut push = |byte| framer.push(byte).map(|frame| (frame.sequence, frame.message.to_vec()));
    bytes.iter().filter_map(|&byte| push(byte)).collect()
}

#[track_caller]
fn pinned<'a, T>(message: T, bytes: &'a [u8])
where
    T: Serialize + Deserialize<'a> + PartialEq + fmt::Debug,
{
    assert_eq!(received(&emitted(7, &message)), [(7, bytes.to_vec())]);
    assert_eq!(parse(bytes), Some(message));
}

const MODEL: ModelId = ModelId { bytes: 300, checksum: 9 };

#[test]
fn a_frame_is_pinned() {
    // The checksum is that of Python's `zlib.crc32(bytes([1, 0]))`.
    assert_eq!(emitted(1, &Request::Hello), [0, 2, 1, 5, 0xBE, 0x23, 0xC2, 0x58, 0]);
}

#[test]
fn requests_are_pinned() {
    let needs = Offer { model: MODEL, format: 1, arena_bytes: 128, kernels: Kernels(3) };
    pinned(Request::Hello, &[0]);
    pinned(Request::Input { offset: 256, bytes: &[0, 255] }, &[1, 0x80, 2, 2, 0, 255]);
    pinned(Request::Run { input_checksum: u32::MAX }, &[2, 255, 255, 255, 255, 15]);
    pinned(Request::Output { offset: 0 }, &[3, 0]);
    pinned(Request::Begin(needs), &[4, 0xAC, 2, 9, 1, 0x80, 1, 3]);
    pinned(Request::Write { offset: 0, bytes: b"MOTE" }, b"\x05\x00\x04MOTE");
    pinned(Request::Check { signature: &[] }, &[6, 0]);
    pinned(Request::Switch { output_checksum: 5 }, &[7, 5]);
}

#[test]
fn replies_are_pinned() {
    let status = Status { protocol: 1, model: MODEL, slot_bytes: 0, arena_bytes: 64 };
    pinned(Reply::Status(status), &[0, 1, 0xAC, 2, 9, 0, 64]);
    pinned(Reply::Done, &[1]);
    pinned(Reply::Ran { output_checksum: 5 }, &[2, 5]);
    pinned(Reply::Output(&[1, 2]), &[3, 2, 1, 2]);
    let refused = |refusal, bytes: &[u8]| pinned(Reply::Refused(refusal), &[&[4], bytes].concat());
    refused(Refusal::Unexpected, &[0]);
    refused(Refusal::NoSlots, &[1]);
    refused(Refusal::SlotTooSmall { needed: 9, available: 8 }, &[2, 9, 8]);
    refused(Refusal::ArenaTooSmall { needed: 9, available: 8 }, &[3, 9, 8]);
    refused(Refusal::MissingKernels(Kernels(2)), &[4, 2]);
    refused(Refusal::OtherFormat(1), &[5, 1]);
    refused(Refusal::FlashFailed, &[6]);
    refused(Refusal::Damaged, &[7]);
    refused(Refusal::OtherModel, &[8]);
    refused(Refusal::BadSignature, &[9]);
    refused(Refusal::InputChanged, &[10]);
    refused(Refusal::WrongOutput, &[11]);
}

#[test]
fn a_chunk_of_any_length_fits_a_frame() {
    for length in 0..=CHUNK_BYTES {
        for fill in [0, 1] {
            let request =
                Request::Write { offset: u32::MAX, bytes: &[fill; CHUNK_BYTES][..length] };
            let [(sequence, message)] = &received(&emitted(u32::MAX, &request))[..] else {
                panic!("{length} bytes of {fill} do not arrive");
            };
            assert_eq!((*sequence, parse(message)), (u32::MAX, Some(request)));
        }
    }
}

#[test]
fn damage_costs_only_the_frame_that_it_hits() {
    let first = emitted(1, &Request::Write { offset: 0, bytes: &[3, 0, 0, 7, 7, 255] });
    let second = emitted(2, &Request::Hello);
    for index in 1..first.len() - 1 {
        let (head, tail) = first.split_at(index);
        let lost = [head, &tail[1..]].concat();
        let repeated = [head, &tail[..1], tail].concat();
        let garbled = (1..=255).map(|bits| [head, &[tail[0] ^ bits], &tail[1..]].concat());
        for damaged in garbled.chain([lost, repeated, head.to_vec()]) {
            let arrived = received(&[&damaged[..], &second].concat());
            assert_eq!(arrived, received(&second), "{damaged:?}");
        }
    }
}

#[test]
fn a_frame_arrives_after_any_noise() {
    let (mut random, frame) = (fastrand::Rng::with_seed(1), emitted(2, &Request::Hello));
    for length in 0..3 * FRAME_BYTES {
        let lowest = u8::from(length % 2 == 0);
        let noise: Vec<_> = (0..length).map(|_| random.u8(lowest..)).collect();
        assert_eq!(received(&[&noise[..], &frame].concat()), received(&frame));
    }
}
