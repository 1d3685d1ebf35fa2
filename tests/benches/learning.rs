//! What retraining the last layer of `small` wins back on MNIST rotated by 30°, for seeds 1 to 5:
//! each learning rate on the validation split, then the example's own on the test split.

#[allow(dead_code, reason = "only the test stores the layer")]
#[path = "../tests/device/rotated.rs"]
mod rotated;

use motenet::data::{Samples, mnist};
use rotated::last_layer::RATE;
use rotated::{LESSONS, Recovery, adapted, digits, small};

fn main() {
    let mnist = mnist();
    let models: Vec<_> = (1..=5).map(|seed| small(&mnist, seed)).collect();
    let lessons = digits(&mnist.train, LESSONS, 30.0);
    let report = |split: &str, samples: &Samples, rate: f32| {
        let recovery = |model| Recovery::of(model, &mut adapted(model, &lessons, rate), samples);
        let results: Vec<_> = models.iter().map(recovery).collect();
        let column = |value: fn(&Recovery) -> f64| {
            let mut percent: Vec<_> = results.iter().map(|result| 100.0 * value(result)).collect();
            percent.sort_by(f64::total_cmp);
            format!("{:.1}% ({:.1} to {:.1})", percent[2], percent[0], percent[4])
        };
        println!(
            "{split:10} rate {rate:<5}  upright {}  turned {}  after learning {}  won back {}",
            column(|result| result.upright),
            column(|result| result.before),
            column(|result| result.after),
            column(Recovery::won_back),
        );
    };
    for rate in [0.01, 0.02, 0.04, 0.08, 0.16, 0.32] {
        report("validation", &mnist.validation, rate);
    }
    report("test", &mnist.test, RATE);
}
