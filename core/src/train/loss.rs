//! Loss functions of one sample, with their gradients.

/// Below this log of its probability, a class counts as impossible. Its gradient is then an exact
/// zero, which later passes skip, and never a denormal number, which would slow them.
const IMPOSSIBLE: f32 = -30.0;

/// Softmax cross-entropy with label `smoothing`, stable for logits of any size.
/// Returns the loss, and writes its gradient times `scale`.
///
/// # Panics
/// If there is no logit for `class`.
pub fn cross_entropy(
    logits: &[f32],
    class: usize,
    smoothing: f32,
    scale: f32,
    gradient: &mut [f32],
) -> f32 {
    let largest = logits.iter().fold(f32::MIN, |a, &b| if a > b { a } else { b });
    let (mut total, mut gaps) = (0.0, 0.0);
    for (odds, logit) in gradient.iter_mut().zip(logits) {
        let gap = logit - largest;
        *odds = if gap < IMPOSSIBLE { 0.0 } else { libm::expf(gap) };
        (total, gaps) = (total + *odds, gaps + gap);
    }
    let (spread, share) = (smoothing / logits.len() as f32, 1.0 / total);
    for (index, odds) in gradient.iter_mut().enumerate() {
        let target = if index == class { spread + (1.0 - smoothing) } else { spread };
        *odds = (*odds * share - target) * scale;
    }
    libm::logf(total) - (1.0 - smoothing) * (logits[class] - largest) - spread * gaps
}

/// The mean squared error of the outputs. Returns the loss, and writes its gradient times `scale`.
pub fn squared_error(
    outputs: &[f32],
    targets: impl IntoIterator<Item = f32>,
    scale: f32,
    gradient: &mut [f32],
) -> f32 {
    let (share, mut loss) = (1.0 / outputs.len() as f32, 0.0);
    for ((gradient, output), target) in gradient.iter_mut().zip(outputs).zip(targets) {
        let error = output - target;
        *gradient = 2.0 * share * scale * error;
        loss += error * error;
    }
    loss * share
}
