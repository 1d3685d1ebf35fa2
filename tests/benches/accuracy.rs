//! Trains built-in recipes with seeds 1 to 5, and prints the median and range of their test results.
//!
//! `cargo bench --bench accuracy` runs them all; name some after `--` to run only those.

use motenet::pipeline::fit;
use motenet::recipe::{BUILT_IN, Recipe};
use motenet::{Result, data};

fn main() -> Result<()> {
    let mut names: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if names.is_empty() {
        names = BUILT_IN.map(String::from).to_vec();
    }
    for name in names {
        let runs: Vec<_> = (1..=5).map(|seed| measure(&name, seed)).collect::<Result<_>>()?;
        print!("{name}");
        for (column, &(title, _, digits)) in runs[0].iter().enumerate() {
            let mut values: Vec<f64> = runs.iter().map(|run| run[column].1).collect();
            values.sort_by(f64::total_cmp);
            let [low, median, high] = [values[0], values[2], values[4]];
            print!(" | {title} {median:.digits$} ({low:.digits$} to {high:.digits$})");
        }
        println!();
    }
    Ok(())
}

/// One run's figures: each one's title, value and digits after the point.
fn measure(name: &str, seed: u64) -> Result<Vec<(&'static str, f64, usize)>> {
    let mut recipe = Recipe::load(name)?;
    recipe.train.seed = seed;
    let data = data::load(&recipe.data, seed)?.dataset;
    let fitted = fit(recipe.graph_for(&data)?.model(), &data, &recipe.train)?;
    let [float, exported] = [&fitted.float_test, &fitted.test].map(|test| 100.0 * test.score());
    Ok(match fitted.line(&data.interface) {
        Some((w, b)) => vec![("w", w.into(), 6), ("b", b.into(), 6)],
        None => vec![("f32", float, 2), ("exported", exported, 2), ("lost", float - exported, 2)],
    })
}
