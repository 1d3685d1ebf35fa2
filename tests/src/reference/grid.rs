//! Which values each operation reads. The arithmetic is left to the caller.

use motenet_core::model::{Axis, Op, Padding, Shape, Window};

/// A tensor. Sizes and places are `[row, column, channel]`.
#[derive(Clone)]
pub struct Grid<T> {
    pub sizes: [usize; 3],
    pub values: Vec<T>,
}

/// A place in a window: its index there, and its row and column in the input.
type Tap = (usize, usize, usize);

pub fn sizes(shape: Shape) -> [usize; 3] {
    [shape.height, shape.width, shape.channels]
}

impl<T: Copy> Grid<T> {
    fn fill<U>(sizes: [usize; 3], value: impl Fn([usize; 3]) -> U) -> Grid<U> {
        let [height, width, channels] = sizes;
        let place = |at| [at / channels / width, at / channels % width, at % channels];
        Grid { sizes, values: (0..height * width * channels).map(place).map(value).collect() }
    }

    fn at(&self, [row, column, channel]: [usize; 3]) -> T {
        self.values[(row * self.sizes[1] + column) * self.sizes[2] + channel]
    }

    pub fn map<U>(&self, function: impl Fn(T) -> U) -> Grid<U> {
        Grid { sizes: self.sizes, values: self.values.iter().copied().map(function).collect() }
    }

    /// Gives `output` each output's channel, and its inputs, each with the index of its weight.
    pub fn weighted(&self, op: Op, output: impl Fn(usize, &[(T, usize)]) -> T) -> Self {
        let channels = self.sizes[2];
        match op {
            Op::Dense { units } => Self::fill([1, 1, units], |[.., unit]| {
                let values = self.values.iter().enumerate();
                output(unit, &values.map(|(at, &x)| (x, at * units + unit)).collect::<Vec<_>>())
            }),
            Op::Conv { filters, window } => self.slide(window, filters, |filter, taps| {
                let mut terms = Vec::new();
                for &(tap, row, column) in taps {
                    for channel in 0..channels {
                        let weight = (tap * channels + channel) * filters + filter;
                        terms.push((self.at([row, column, channel]), weight));
                    }
                }
                output(filter, &terms)
            }),
            Op::Depthwise { multiplier, window } => {
                let filters = channels * multiplier;
                self.slide(window, filters, |filter, taps| {
                    let term = |&(tap, row, column): &Tap| {
                        (self.at([row, column, filter / multiplier]), tap * filters + filter)
                    };
                    output(filter, &taps.iter().map(term).collect::<Vec<_>>())
                })
            }
            _ => Self::fill(self.sizes, |place| output(place[2], &[(self.at(place), place[2])])),
        }
    }

    /// Gives `output` the values that each output of a pool or a mean covers.
    pub fn pooled(&self, op: Op, output: impl Fn(&[T]) -> T) -> Self {
        let reduced = match op {
            Op::MaxPool { window } | Op::AveragePool { window } => {
                return self.slide(window, self.sizes[2], |channel, taps| {
                    let value = |&(_, row, column): &Tap| self.at([row, column, channel]);
                    output(&Vec::from_iter(taps.iter().map(value)))
                });
            }
            Op::Mean { axis: Some(axis) } => [0, 1, 2].map(|each| each == number(axis)),
            _ => [true, true, false],
        };
        let kept = [0, 1, 2].map(|axis| if reduced[axis] { 1 } else { self.sizes[axis] });
        let covered = [0, 1, 2].map(|axis| self.sizes[axis] / kept[axis]);
        Self::fill(kept, |start| {
            let value = |step: [usize; 3]| self.at([0, 1, 2].map(|a| start[a] + step[a]));
            output(&Self::fill(covered, value).values)
        })
    }

    /// Gives `output` each output's channel, and the taps that fall inside the input.
    fn slide(&self, window: Window, channels: usize, output: impl Fn(usize, &[Tap]) -> T) -> Self {
        let Window { size, stride, dilation, padding } = window;
        let [(rows, above), (columns, left)] = [0, 1].map(|axis| {
            let (input, span) = (self.sizes[axis], (size[axis] - 1) * dilation[axis] + 1);
            match padding {
                Padding::Valid => ((input - span) / stride[axis] + 1, 0),
                Padding::Same => {
                    let outputs = input.div_ceil(stride[axis]);
                    (outputs, ((outputs - 1) * stride[axis] + span).saturating_sub(input) / 2)
                }
                Padding::Explicit { before, after } => {
                    ((before[axis] + input + after[axis] - span) / stride[axis] + 1, before[axis])
                }
            }
        });
        Self::fill([rows, columns, channels], |[row, column, channel]| {
            let tap = |tap: usize| {
                let row = (row * stride[0] + tap / size[1] * dilation[0]).checked_sub(above)?;
                let column =
                    (column * stride[1] + tap % size[1] * dilation[1]).checked_sub(left)?;
                (row < self.sizes[0] && column < self.sizes[1]).then_some((tap, row, column))
            };
            output(channel, &(0..size[0] * size[1]).filter_map(tap).collect::<Vec<_>>())
        })
    }

    /// Combines two tensors, each repeated along its axes of size 1.
    pub fn zip(&self, other: &Self, output: impl Fn(T, T) -> T) -> Self {
        let at =
            |grid: &Self, place: [usize; 3]| grid.at([0, 1, 2].map(|a| place[a] % grid.sizes[a]));
        let sizes = [0, 1, 2].map(|axis| self.sizes[axis].max(other.sizes[axis]));
        Self::fill(sizes, |place| output(at(self, place), at(other, place)))
    }

    /// Applies `output` to the channels of each position.
    pub fn by_position(&self, output: impl Fn(&[T]) -> Vec<T>) -> Self {
        let values = self.values.chunks(self.sizes[2]).flat_map(output).collect();
        Self { sizes: self.sizes, values }
    }

    /// The operations that only move values. `zero` is what a pad fills with.
    pub fn moved(&self, op: Op, other: &Self, zero: T) -> Self {
        match op {
            Op::Concat { axis, .. } => {
                let (axis, mut sizes) = (number(axis), self.sizes);
                sizes[axis] += other.sizes[axis];
                Self::fill(sizes, |mut place| match place[axis].checked_sub(self.sizes[axis]) {
                    None => self.at(place),
                    Some(beyond) => {
                        place[axis] = beyond;
                        other.at(place)
                    }
                })
            }
            Op::Pad { before, after } => {
                Self::fill([0, 1, 2].map(|a| before[a] + self.sizes[a] + after[a]), |place| {
                    let place = [0, 1, 2].map(|axis| place[axis].wrapping_sub(before[axis]));
                    if (0..3).all(|a| place[a] < self.sizes[a]) { self.at(place) } else { zero }
                })
            }
            Op::Reshape { shape } => Self { sizes: sizes(shape), values: self.values.clone() },
            Op::Dropout { .. } => self.clone(),
            _ => unreachable!("{} does more than move values", op.name()),
        }
    }
}

fn number(axis: Axis) -> usize {
    match axis {
        Axis::Height => 0,
        Axis::Width => 1,
        Axis::Channels => 2,
    }
}
