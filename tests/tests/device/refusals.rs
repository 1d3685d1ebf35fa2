//! What a device will not install, and that it says so in time.

use motenet_core::Fixed;
use motenet_core::device::{Device, Load};
use motenet_core::file::{Mote, Stored};
use motenet_core::model::{Format, Model, Shape, dense, max_pool, tanh};
use motenet_core::plan::{Kernel, Kernels};
use motenet_core::wire::Refusal;
use motenet_sim::link::{LinkError, Update};
use motenet_sim::mock_flash::MockFlash;

use crate::bench::{ARENA_WORDS, NRF51, Sample, connect};

const INPUT: Shape = Shape::vector(3);

fn tiny(seed: u64) -> Sample {
    Sample::new(INPUT, &[dense(2)], seed)
}

/// Also checks that the device goes on with the model that it had.
#[track_caller]
fn refusal(device: &mut Device<impl Load, MockFlash>, update: &Update) -> Refusal {
    let result = connect(device).install(update, |_| ());
    assert!(tiny(1).runs_on(&mut connect(device)));
    match result {
        Err(LinkError::Refused(refusal)) => refusal,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_model_that_cannot_run_is_refused_before_anything_is_erased() {
    const KERNELS: Kernels = Kernels::ALL.without(Kernels::NONE.with(Kernel::FloatTanh));
    let (old, mut arena) = (tiny(1), [0; ARENA_WORDS]);
    let built_in = Mote::<Stored<{ KERNELS.0 }>>::load_limited(old.file.bytes()).unwrap();
    let mut device = Device::new(built_in, MockFlash::new(NRF51, 4), &mut arena);

    let heavy = Sample::new(INPUT, &[dense(200)], 2);
    let needed = heavy.file.bytes().len() as u32;
    let available = 2048 - 16;
    assert_eq!(refusal(&mut device, &heavy.update()), Refusal::SlotTooSmall { needed, available });

    let wide = Sample::new(Shape::image(40, 40, 1), &[max_pool(2)], 2);
    let (needed, available) = (wide.file.mote().plan().arena_bytes as u32, 4096);
    assert_eq!(refusal(&mut device, &wide.update()), Refusal::ArenaTooSmall { needed, available });

    let curved = Sample::new(INPUT, &[dense(2), tanh()], 2);
    assert!(refusal(&mut device, &curved.update()).to_string().ends_with("lacks: f32 tanh"));
    assert_eq!(device.flash().operations(), 0);
}

#[test]
fn a_model_that_fails_its_test_is_never_active() {
    let (old, new, mut arena) = (tiny(1), tiny(2), [0; ARENA_WORDS]);
    let mut device = old.device(&mut arena);
    let update = Update { output: &old.output, ..new.update() };
    assert_eq!(refusal(&mut device, &update), Refusal::WrongOutput);

    let flash = device.flash().restarted();
    let mut device = Device::new(*old.file.mote(), flash, &mut arena);
    assert!(old.runs_on(&mut connect(&mut device)));
}

#[test]
fn the_application_checks_the_signature_before_the_switch() {
    /// Stands in for a real signature.
    fn sign(model: &[u8]) -> [u8; 4] {
        model.iter().map(|&byte| u32::from(byte)).sum::<u32>().to_le_bytes()
    }
    let (old, new, mut arena) = (tiny(1), tiny(2), [0; ARENA_WORDS]);
    let mut device = old.device(&mut arena);
    device.require_signature(|model, signature| sign(model) == signature);
    for signature in [&[][..], &sign(old.file.bytes())] {
        let update = Update { signature, ..new.update() };
        assert_eq!(refusal(&mut device, &update), Refusal::BadSignature);
    }
    let mut link = connect(&mut device);
    let signature = &sign(new.file.bytes());
    link.install(&Update { signature, ..new.update() }, |_| ()).unwrap();
    assert!(new.runs_on(&mut link));
}

#[test]
fn fixed_firmware_takes_retrained_weights_and_no_other_shape() {
    motenet_core::model!(Tiny = Model::new(INPUT, &[dense(2)]).weights(Format::F32));
    let (old, mut arena) = (tiny(1), Tiny::ARENA);
    let built_in = Tiny::load(old.file.bytes()).unwrap();
    let mut device = Device::new(built_in, MockFlash::new(NRF51, 4), &mut arena);
    let narrower = Sample::new(INPUT, &[dense(1)], 2);
    assert_eq!(refusal(&mut device, &narrower.update()), Refusal::OtherModel);

    let (retrained, mut link) = (tiny(2), connect(&mut device));
    link.install(&retrained.update(), |_| ()).unwrap();
    assert!(retrained.runs_on(&mut link));
}

#[test]
fn firmware_with_a_new_built_in_model_ignores_older_updates() {
    let (old, update, newest, mut arena) = (tiny(1), tiny(2), tiny(3), [0; ARENA_WORDS]);
    let mut device = old.device(&mut arena);
    connect(&mut device).install(&update.update(), |_| ()).unwrap();
    let flash = device.flash().restarted();
    let mut device = Device::new(*newest.file.mote(), flash, &mut arena);
    assert!(newest.runs_on(&mut connect(&mut device)));
}
