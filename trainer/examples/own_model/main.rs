//! Trains the model that `firmware.rs` declares, on data in memory, and saves the file that it embeds.
//!
//! Run it with `cargo run --example own_model`. In your own project this half is a second binary or
//! a build script, and depends on `motenet`.

mod firmware;

use std::path::Path;

use firmware::{Motor, WINDOW};
use motenet::data::{Dataset, Samples};
use motenet::pipeline::{Fitted, fit};
use motenet::train::Settings;

const STATES: [&str; 3] = ["smooth", "unbalanced", "knocking"];

/// Stands in for a recording of a motor in one of the states.
fn record(state: usize, random: &mut fastrand::Rng) -> [i16; WINDOW] {
    let phase = random.usize(..WINDOW);
    std::array::from_fn(|time| {
        let vibration = match state {
            1 => 300.0 * ((time + phase) as f32 * 0.4).sin(),
            2 if (time + phase).is_multiple_of(16) => 700.0,
            _ => 0.0,
        };
        1000 + vibration as i16 + random.i16(-120..=120)
    })
}

fn train() -> motenet::Result<Fitted> {
    let mut random = fastrand::Rng::with_seed(1);
    let states: Vec<u32> = (0..600).map(|index| index % 3).collect();
    let readings = states.iter().flat_map(|&state| record(state as usize, &mut random));
    let readings: Vec<f32> = readings.map(f32::from).collect();

    let mut data = Dataset::split(Samples::new(Motor::MODEL.input, readings, states)?, 1)?;
    data.interface.labels = STATES.map(String::from).to_vec();
    fit(Motor::MODEL, &data, &Settings { epochs: Some(20), ..Settings::default() })
}

fn main() -> motenet::Result<()> {
    let fitted = train()?;
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/own_model/motor.mote");
    fitted.model.save(&path)?;
    println!("Saved {}, whose test accuracy is {}.", path.display(), fitted.test.scores.shown());

    let readings = record(2, &mut fastrand::Rng::new());
    let state = firmware::diagnose(firmware::WEIGHTS, &readings).unwrap_or("unknown");
    println!("The weights built into this program hear a knocking motor as {state}.");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn right_of_90(weights: &[u8]) -> usize {
        let mut random = fastrand::Rng::with_seed(2);
        let mut hears = |state| firmware::diagnose(weights, &record(state, &mut random));
        (0..90).filter(|index| hears(index % 3) == Some(STATES[index % 3])).count()
    }

    #[test]
    fn a_freshly_trained_file_runs_in_the_fixed_model() {
        assert!(right_of_90(train().unwrap().model.bytes()) >= 87);
    }

    #[test]
    fn the_embedded_file_tells_the_states_apart() {
        let stale = "after a change of format, run `cargo run --example own_model`";
        assert!(right_of_90(firmware::WEIGHTS) >= 87, "{stale}");
    }
}
