//! The few statistics that guesses rest on.

/// The value that this share of the others lie below.
pub fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    let rank = (values.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// Pearson's, over the pairs that have both values. It is 0 if either is constant.
pub fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let pairs = || a.iter().zip(b).filter(|(a, b)| a.is_finite() && b.is_finite());
    let (a, b): (Vec<f64>, Vec<f64>) = pairs().unzip();
    let [mean_a, mean_b] = [mean(&a), mean(&b)];
    let product = |x: &[f64], mean_x: f64, y: &[f64], mean_y: f64| -> f64 {
        x.iter().zip(y).map(|(x, y)| (x - mean_x) * (y - mean_y)).sum()
    };
    let spread = (product(&a, mean_a, &a, mean_a) * product(&b, mean_b, &b, mean_b)).sqrt();
    if spread > 0.0 { product(&a, mean_a, &b, mean_b) / spread } else { 0.0 }
}

pub fn autocorrelation(series: &[f64], lag: usize) -> f64 {
    correlation(series, series.get(lag..).unwrap_or_default())
}

/// Whether values depend on those just before them, as readings do, by more than chance.
pub fn flows(series: &[f64]) -> bool {
    let beyond_chance = (3.5 / (series.len() as f64).sqrt()).clamp(0.3, 0.8);
    (1..=8).any(|lag| autocorrelation(series, lag).abs() > beyond_chance)
}

/// How many steps go up, and how many go down.
pub fn rises_and_falls(series: &[f64]) -> (usize, usize) {
    let steps = || series.windows(2).map(|pair| pair[1] - pair[0]);
    (steps().filter(|&step| step > 0.0).count(), steps().filter(|&step| step < 0.0).count())
}

/// Subtracts from each stretch of equal keys its own mean.
pub fn centre_stretches<K: PartialEq>(series: &mut [f64], keys: &[K]) {
    let mut rest = series;
    for stretch in keys.chunk_by(|a, b| a == b) {
        let Some(values) = rest.split_off_mut(..stretch.len()) else { return };
        let mean = mean(&Vec::from_iter(values.iter().copied().filter(|value| value.is_finite())));
        values.iter_mut().for_each(|value| *value -= mean);
    }
}

/// The lowest and the highest, of those that are not NaN.
pub fn extent(values: impl Iterator<Item = f32>) -> (f32, f32) {
    values.fold((f32::INFINITY, f32::NEG_INFINITY), |(low, high), v| (low.min(v), high.max(v)))
}
