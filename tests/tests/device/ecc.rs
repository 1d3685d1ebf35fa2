//! Flash with error correction, where a plain read of a torn word faults.

use motenet_core::slots::{self, Flash, FlashFailed, SlotError, Slots};
use motenet_sim::mock_flash::{Ecc, Geometry, MockFlash, Tear};

const OLD: &[u8] = &[1; 100];
const NEW: &[u8] = &[2; 100];

fn open(flash: MockFlash) -> Slots<MockFlash> {
    Slots::open(flash, 7, |_| true)
}

/// Slots of two pages, with `OLD` in the first and `NEW` in the second.
fn filled(write_bytes: usize) -> MockFlash {
    let geometry = Geometry { erase_bytes: 256, write_bytes, erased: 0xFF };
    let mut slots = open(MockFlash::new(geometry, 4).with_ecc(Ecc::Reported));
    slots.store(OLD).and_then(|()| slots.store(NEW)).unwrap();
    slots.flash().restarted()
}

/// After a cut erase of the second slot, which tore the word at `at` and changed no bit before it.
fn torn_at(write_bytes: usize, at: usize) -> MockFlash {
    let mut flash = filled(write_bytes).cut_at(0, Tear::Suffix(at));
    flash.erase(512).unwrap_err();
    flash.restarted()
}

#[test]
fn a_torn_word_anywhere_in_the_newest_slot_leaves_the_other() {
    for word in [8, 16, 32] {
        let end = word.max(16) + NEW.len().next_multiple_of(word);
        for at in 0..256 {
            let expected = if at < end { OLD } else { NEW };
            assert_eq!(open(torn_at(word, at)).active(), Some(expected), "{word}, {at}");
        }
    }
}

#[test]
fn a_torn_write_that_reports_success_is_found_without_a_fault() {
    // The contents, then the seal.
    for (operation, at) in [(1, 103), (2, 15)] {
        let mut slots = open(filled(8).dip_at(operation, Tear::Prefix(at)));
        assert_eq!(slots.store(OLD), Err(SlotError::Flash));
        assert_eq!(slots.active(), Some(NEW));
        assert_eq!(open(slots.flash().restarted()).active(), Some(NEW));
        slots.store(OLD).unwrap();
    }
}

/// A driver whose every read is a plain one.
struct Plain(MockFlash);

impl Flash for Plain {
    fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    fn erase_bytes(&self) -> usize {
        self.0.erase_bytes()
    }

    fn write_bytes(&self) -> usize {
        self.0.write_bytes()
    }

    fn erase(&mut self, offset: usize) -> Result<(), FlashFailed> {
        self.0.erase(offset)
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), FlashFailed> {
        self.0.write(offset, bytes)
    }

    fn part(&self, offset: usize, length: usize) -> Option<&[u8]> {
        self.0.part(offset, length)
    }

    fn total_bytes(&self) -> usize {
        self.0.total_bytes()
    }
}

#[test]
#[should_panic = "16 bytes at 512 faults"]
fn a_plain_read_of_a_torn_seal_faults() {
    Slots::open(Plain(torn_at(8, 8)), 7, |_| true);
}

#[test]
#[should_panic = "faults on a torn word"]
fn lending_all_the_flash_faults_on_a_torn_word_anywhere() {
    torn_at(8, 255).bytes();
}

#[test]
fn erasing_unread_lets_a_plain_driver_start_again() {
    for at in [0, 8, 50] {
        let mut flash = Plain(torn_at(8, at));
        slots::erase(&mut flash).unwrap();
        let mut slots = Slots::open(flash, 7, |_| true);
        assert_eq!(slots.active(), None);
        slots.store(NEW).unwrap();
    }
    // A single page is no slot, and may not be ours.
    let mut page = MockFlash::new(crate::bench::NRF51, 1);
    assert_eq!((slots::erase(&mut page), page.operations()), (Ok(()), 0));
}
