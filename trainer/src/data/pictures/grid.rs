//! A grey picture as floats, with the few operations that preparing handwriting needs.

use std::ops::Range;

/// Values row by row.
#[derive(Clone)]
pub struct Grid {
    pub height: usize,
    pub width: usize,
    pub values: Vec<f32>,
}

pub struct Area {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl Area {
    /// The smallest area that holds these rows and columns. `None` if there are none.
    pub fn around(places: impl Iterator<Item = (usize, usize)>) -> Option<Self> {
        let areas =
            places.map(|(row, column)| Self { rows: row..row + 1, columns: column..column + 1 });
        areas.reduce(|a, b| a.joined(&b))
    }

    pub fn joined(&self, other: &Self) -> Self {
        let join = |a: &Range<usize>, b: &Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        Self { rows: join(&self.rows, &other.rows), columns: join(&self.columns, &other.columns) }
    }

    pub fn longer_side(&self) -> usize {
        self.rows.len().max(self.columns.len())
    }
}

impl Grid {
    pub fn new(height: usize, width: usize, at: impl Fn(usize, usize) -> f32) -> Self {
        let mut values = Vec::with_capacity(height * width);
        (0..height).for_each(|row| values.extend((0..width).map(|column| at(row, column))));
        Self { height, width, values }
    }

    /// The value at a place, or 0 outside the grid. A row or column that wrapped below 0 is outside.
    pub fn at(&self, row: usize, column: usize) -> f32 {
        let is_inside = row < self.height && column < self.width;
        if is_inside { self.values[row * self.width + column] } else { 0.0 }
    }

    pub fn longer_side(&self) -> usize {
        self.height.max(self.width)
    }

    /// Edge strength: each value's largest difference from its four neighbours at this distance.
    pub fn slopes(&self, distance: usize) -> Self {
        let ends =
            |at: usize, side: usize| [at.saturating_sub(distance), (at + distance).min(side - 1)];
        Self::new(self.height, self.width, |row, column| {
            let ([up, down], [left, right]) = (ends(row, self.height), ends(column, self.width));
            let here = self.at(row, column);
            let gap = |y: usize, x: usize| (self.values[y * self.width + x] - here).abs();
            gap(up, column).max(gap(down, column)).max(gap(row, left).max(gap(row, right)))
        })
    }

    /// The row and column of each value above `level`.
    pub fn above(&self, level: f32) -> impl Iterator<Item = (usize, usize)> {
        let indices = (0..self.values.len()).filter(move |&index| self.values[index] > level);
        indices.map(|index| (index / self.width, index % self.width))
    }

    pub fn centre_of_mass(&self) -> [f32; 2] {
        let sum = |weight: fn(usize, usize) -> usize| -> f32 {
            let weighted = |(row, column)| self.at(row, column) * weight(row, column) as f32;
            self.above(0.0).map(weighted).sum()
        };
        [sum(|row, _| row), sum(|_, column| column)].map(|moment| moment / sum(|_, _| 1))
    }

    /// An area, with a margin of zeros or of its surroundings.
    pub fn cropped(&self, area: &Area, margin: usize) -> Self {
        let from = |start: usize, offset: usize| (start + offset).wrapping_sub(margin);
        Self::new(area.rows.len() + 2 * margin, area.columns.len() + 2 * margin, |row, column| {
            self.at(from(area.rows.start, row), from(area.columns.start, column))
        })
    }

    /// Each new value is the mean of the area that it covers.
    pub fn resized(&self, height: usize, width: usize) -> Self {
        let resample = |line: &[f32], length: usize| -> Vec<f32> {
            let step = line.len() as f32 / length as f32;
            let mean = |index: usize| {
                let (start, end) = (index as f32 * step, (index + 1) as f32 * step);
                let covered = start as usize..(end.ceil() as usize).min(line.len());
                let share = |at: usize| end.min(at as f32 + 1.0) - start.max(at as f32);
                covered.map(|at| line[at] * share(at)).sum::<f32>() / step
            };
            (0..length).map(mean).collect()
        };
        self.across(|row| resample(row, width)).across(|column| resample(column, height))
    }

    /// Morphological closing: fills every dark mark narrower than `span` with the brightness around
    /// it. Edges and gradients, such as a shadow's, stay as they are, even at the border.
    pub fn closed(&self, span: usize) -> Self {
        let padding = vec![f32::MIN; span - 1];
        let brightest = |line: &[f32]| sliding([&padding, line, &padding].concat(), span, f32::max);
        let darkest = |line: &[f32]| sliding(line.to_vec(), span, f32::min);
        self.across(brightest).across(brightest).across(darkest).across(darkest)
    }

    /// Maps each row and transposes, so that two calls make a separable filter.
    fn across(&self, change: impl Fn(&[f32]) -> Vec<f32>) -> Self {
        let rows: Vec<Vec<f32>> = self.values.chunks(self.width).map(change).collect();
        Self::new(rows[0].len(), rows.len(), |row, column| rows[column][row])
    }

    /// The chamfer distance to the nearest value above `level`, which is good to a few percent.
    pub fn distances(&self, level: f32) -> Self {
        let start = |row, column| if self.at(row, column) > level { 0.0 } else { f32::MAX };
        let mut distances = Self::new(self.height, self.width, start);
        let (width, all) = (self.width, &mut distances.values);
        // The backward pass is the forward pass on the reversed grid.
        for _ in 0..2 {
            for index in 0..all.len() {
                let left = index % width > 0;
                let up = index >= width;
                let right = index % width + 1 < width;
                let neighbours = [
                    (left, 1, 0.96),
                    (up, width, 0.96),
                    (up && left, width + 1, 1.36),
                    (up && right, width - 1, 1.36),
                ];
                for (_, back, step) in neighbours.into_iter().filter(|neighbour| neighbour.0) {
                    all[index] = all[index].min(all[index - back] + step);
                }
            }
            all.reverse();
        }
        distances
    }
}

/// A sliding minimum or maximum over `span` values, found by doubling the span covered.
fn sliding(mut line: Vec<f32>, span: usize, pick: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    let mut covered = 1;
    while covered < span {
        let step = covered.min(span - covered);
        line = line.iter().zip(&line[step..]).map(|(&a, &b)| pick(a, b)).collect();
        covered += step;
    }
    line
}
