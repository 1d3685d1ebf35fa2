//! A cut in any erase or write, however torn, leaves the old model or the new one, whole.

use motenet_core::device::Device;
use motenet_core::model::{Shape, dense, relu};
use motenet_core::slots::{SlotError, Slots};
use motenet_sim::Board;
use motenet_sim::mock_flash::{Ecc, Geometry, MockFlash, Tear};

use crate::bench::{ARENA_WORDS, NRF51, Sample, connect};

/// The built-in boards' sectors, write sizes and erased values, and the usual words of ECC.
fn geometries() -> Vec<Geometry> {
    let ecc = |write_bytes| Geometry { erase_bytes: 512, write_bytes, erased: 0xFF };
    let mut geometries = Vec::from([8, 16, 32].map(ecc));
    for Board { flash, .. } in Board::all() {
        for &erase_bytes in &flash.erase_bytes {
            // One such sector holds any model here, so a larger one would only take longer.
            let erase_bytes = (erase_bytes as usize).min(4096);
            let write_bytes = flash.write_bytes as usize;
            let geometry = Geometry { erase_bytes, write_bytes, erased: flash.erased };
            if !geometries.contains(&geometry) {
                geometries.push(geometry);
            }
        }
    }
    geometries
}

/// Two slots of 2 KB or more, with each kind of ECC. Flash with none reads as `Missed` does, but
/// never faults, so what passes here passes there.
fn flashes(geometry: Geometry) -> [(String, MockFlash); 2] {
    let flash = MockFlash::new(geometry, 2 * 2048_usize.div_ceil(geometry.erase_bytes));
    [Ecc::Reported, Ecc::Missed]
        .map(|ecc| (format!("{geometry:?}, {ecc:?}"), flash.clone().with_ecc(ecc)))
}

/// Every length up to that of a seal, then some more; ends that may spare a seal; random damage.
fn tears() -> impl Iterator<Item = Tear> {
    let prefixes = (0..=17).chain([100, 255, 1000, usize::MAX]).map(Tear::Prefix);
    let random = (1..=3).flat_map(|seed| [Tear::Bits(seed), Tear::Garbage(seed)]);
    prefixes.chain([4, 12, 40, 300].map(Tear::Suffix)).chain(random)
}

/// Starts a device, installs a model if one is given, and says which of `models` it then runs.
fn power_on(flash: MockFlash, models: &[Sample], install: Option<usize>) -> (MockFlash, usize) {
    let mut arena = [0; ARENA_WORDS];
    let mut device = Device::new(*models[0].file.mote(), flash, &mut arena);
    if let Some(new) = install {
        let _ = connect(&mut device).install(&models[new].update(), |_| ());
    }
    let mut link = connect(&mut device);
    let running = models.iter().position(|model| model.runs_on(&mut link));
    drop(link);
    (device.flash().clone(), running.expect("the device runs one of the models"))
}

#[test]
fn power_cut_keeps_a_whole_model() {
    // The built-in model, one for each slot, and two that each overwrite an earlier one. The last
    // has the size of the one that it overwrites, whose seal it must not inherit.
    let models = [(2, 0), (30, 1), (9, 2), (20, 3), (9, 4)].map(|(units, seed)| {
        Sample::new(Shape::vector(7), &[dense(units), relu(), dense(2)], seed)
    });
    let mut cuts = 0;
    for (kind, mut flash) in geometries().into_iter().flat_map(flashes) {
        for new in 1..models.len() {
            let (updated, running) = power_on(flash.clone(), &models, Some(new));
            assert_eq!(running, new, "{kind}");
            for operation in 0..updated.operations() {
                for tear in tears() {
                    let place = format!("{kind}, model {new}, cut at {operation}, {tear:?}");
                    let cut = flash.clone().cut_at(operation, tear);
                    let (torn, _) = power_on(cut, &models, Some(new));
                    let (_, running) = power_on(torn.restarted(), &models, None);
                    let sealing = operation + 1 == updated.operations();
                    assert!(running == new - 1 || (sealing && running == new), "{place}");

                    let (mended, _) = power_on(torn.restarted(), &models, Some(new));
                    assert_eq!(power_on(mended.restarted(), &models, None).1, new, "{place}");
                    cuts += 1;
                }
            }
            flash = updated.restarted();
        }
    }
    println!("{cuts} cuts in {} geometries", geometries().len());
}

#[test]
fn slots_agree_with_a_plain_variable_through_many_cuts_in_a_row() {
    let mut random = fastrand::Rng::with_seed(1);
    let tears = Vec::from_iter(tears());
    let large_writes = Geometry { erase_bytes: 512, write_bytes: 512, erased: 0 };
    for (kind, mut flash) in geometries().into_iter().chain([large_writes]).flat_map(flashes) {
        let mut stored: Option<Vec<u8>> = None;
        for _ in 0..300 {
            let new: Vec<_> = (0..random.usize(..1500)).map(|_| random.u8(..)).collect();
            let cut = flash.cut_at(random.usize(..20), *random.choice(&tears).unwrap());
            let mut slots = Slots::<_, 512>::open_with_block(cut, 7, |_| true);
            slots.begin(new.len()).unwrap();
            let written = new.chunks(random.usize(1..700)).try_for_each(|chunk| slots.write(chunk));
            let switched = written.and_then(|()| slots.switch());
            flash = slots.flash().restarted();
            let slots = Slots::<_, 512>::open_with_block(flash.clone(), 7, |_| true);
            let found = slots.active().map(<[u8]>::to_vec);
            let (is_new, is_old) = (found.as_ref() == Some(&new), found == stored);
            assert!(is_new || (switched.is_err() && is_old), "{kind}");
            stored = found;
        }
    }
}

#[test]
fn slots_take_exactly_the_bytes_that_were_announced() {
    let mut slots = Slots::open(MockFlash::new(NRF51, 2), 7, |_| true);
    assert_eq!(slots.write(b"a"), Err(SlotError::OutOfOrder));
    assert_eq!(slots.begin(1009), Err(SlotError::TooLarge { needed: 1009, available: 1008 }));
    slots.begin(2).unwrap();
    assert_eq!(slots.write(b"abc"), Err(SlotError::OutOfOrder));
    slots.write(b"a").unwrap();
    assert_eq!(slots.switch(), Err(SlotError::OutOfOrder));
    slots.store(&[9; 1008]).unwrap();
    assert_eq!(slots.active(), Some(&[9; 1008][..]));
}

#[test]
#[should_panic = "not erased"]
fn the_mock_flash_forbids_a_second_write() {
    use motenet_core::slots::Flash;
    let mut flash = MockFlash::new(NRF51, 1);
    flash.erase(0).unwrap();
    flash.write(0, &[0xFF; 4]).unwrap();
    let _ = flash.write(0, &[0; 4]);
}
