//! How [Winograd's method](super) cuts a convolution into tiles, and its arithmetic along
//! one axis.

use core::ops::Range;

use crate::shape::WindowAxis;
use crate::train::layers::window::{WindowRun, window_runs};
use crate::train::node::Node;
use crate::train::simd::{Cpu, Gemm, Loop, Repeat, Start};

/// Where polynomials are evaluated, as fractions. More would cost too many of a float's digits.
const POINTS: [[f32; 2]; 8] =
    [[1., 1.], [-1., 1.], [0., 1.], [1., 0.], [1., 2.], [-2., 1.], [2., 1.], [-1., 2.]];
const MOST: usize = POINTS.len();
/// How many tiles share each load of the weights, if the samples are small.
const TILES_TOGETHER: usize = 16;

/// The tiles along one axis.
#[derive(Clone, Copy)]
struct Cut {
    /// The outputs in one.
    step: usize,
    tiles: usize,
    points: usize,
}

impl Cut {
    /// The cut with the fewest points in all.
    const fn new(along: WindowAxis) -> Self {
        let (mut best, mut step) = (Self { step: 1, tiles: along.outputs, points: along.size }, 2);
        while step + along.size - 1 <= MOST {
            let (tiles, points) = (along.outputs.div_ceil(step), step + along.size - 1);
            if tiles * points < best.tiles * best.points {
                best = Self { step, tiles, points };
            }
            step += 1;
        }
        best
    }
}

/// The sizes of a convolution's work at the points.
pub struct Tiling<'a> {
    node: &'a Node,
    down: Cut,
    across: Cut,
    /// The samples that are transformed at once.
    pub together: usize,
    /// The weights of one tap, or at one point.
    pub weights: usize,
}

impl<'a> Tiling<'a> {
    pub const fn new(node: &'a Node) -> Self {
        let (down, across) = (Cut::new(node.geometry.rows), Cut::new(node.geometry.columns));
        let together = TILES_TOGETHER.div_ceil(down.tiles * across.tiles);
        Self { node, down, across, together, weights: node.input.pitch * node.output.pitch }
    }

    /// Whether the method applies, and clearly saves time on so many samples.
    pub const fn pays(&self, samples: usize) -> bool {
        /// How much dearer a multiplication is in a transform, whose sums are short.
        const TRANSFORM: f64 = 1.5;
        /// The cost of a weight at a point, for transforming it twice and its gradient once.
        const WEIGHT: f64 = 12.0;
        /// More weights at the points than this would crowd the memory, since each shard has a copy.
        const MOST_WEIGHTS: usize = 1 << 22;
        const fn suits(along: WindowAxis) -> bool {
            along.stride == 1 && along.dilation == 1 && along.size < MOST
        }
        let Self { node, down, across, .. } = *self;
        let product = (node.input.shape.channels * node.output.pitch) as f64;
        let direct = (node.shape().positions() * node.geometry.taps()) as f64 * product;
        let transform = node.input.pitch * (down.points + across.points)
            + node.output.pitch * (down.step + across.step);
        let at_point = self.tiles() as f64 * (product + TRANSFORM * transform as f64)
            + WEIGHT * self.weights as f64 / samples as f64;
        suits(node.geometry.rows)
            && suits(node.geometry.columns)
            && self.derived()[0] <= MOST_WEIGHTS
            && self.points() as f64 * at_point < 0.8 * direct
    }

    /// The tiles of one sample.
    pub const fn tiles(&self) -> usize {
        self.down.tiles * self.across.tiles
    }

    const fn points(&self) -> usize {
        self.down.points * self.across.points
    }

    /// The floats of the transformed weights, of their transposes, and of weights half transformed.
    pub const fn derived(&self) -> [usize; 3] {
        let all = self.points().saturating_mul(self.weights);
        [
            all,
            all,
            (self.down.points * self.node.geometry.columns.size).saturating_mul(self.weights),
        ]
    }

    /// The floats of transformed inputs and outputs, of anything half transformed, and of the transformed
    /// weights' gradient.
    pub const fn scratch(&self) -> [usize; 4] {
        const fn larger(a: usize, b: usize) -> usize {
            if a > b { a } else { b }
        }
        let (input, output) = (&self.node.input, &self.node.output);
        let [weights, _, half_weights] = self.derived();
        let lines = self.together * self.down.tiles * self.down.points;
        let line = larger(input.shape.width * input.pitch, output.shape.width * output.pitch);
        let places = lines.saturating_mul(self.across.tiles * self.across.points);
        [
            places.saturating_mul(input.pitch),
            places.saturating_mul(output.pitch),
            larger(lines.saturating_mul(line), half_weights),
            weights,
        ]
    }
}

/// One of a convolution's three operands.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Output,
    Weights,
}

/// The transform between an operand and its values at the points, along one axis.
pub struct AxisTransform {
    role: Role,
    cut: Cut,
    /// The operand's positions.
    pub length: usize,
    /// How far before them the first tile starts.
    before: usize,
    /// The positions that a tile covers.
    span: usize,
    /// What each of those counts for at each point.
    matrix: [[f32; MOST]; MOST],
}

impl AxisTransform {
    /// `inputs` is the input's length along the sweep.
    pub fn new(role: Role, along: WindowAxis, inputs: usize) -> Self {
        let cut = Cut::new(along);
        let (cut, length, before, span) = match role {
            Role::Input => (cut, inputs, along.before, cut.points),
            Role::Output => (cut, along.outputs, 0, cut.step),
            Role::Weights => (Cut { tiles: 1, ..cut }, along.size, 0, along.size),
        };
        let mut matrix = [[0.0; MOST]; MOST];
        for (row, &point) in matrix.iter_mut().zip(&POINTS[..cut.points]) {
            let [top, bottom] = point;
            let others = POINTS[..cut.points].iter().filter(|&&other| other != point);
            row[0] = match role {
                Role::Weights => {
                    1.0 / others.clone().map(|[t, b]| b * top - t * bottom).product::<f32>()
                }
                _ => 1.0,
            };
            if role == Role::Input {
                // The polynomial that is zero at every other point.
                for [top, bottom] in others {
                    let mut lower = 0.0;
                    for term in row.iter_mut() {
                        (*term, lower) = (bottom * lower - top * *term, *term);
                    }
                }
            } else {
                // The point's powers, with their common denominator cleared.
                for power in 1..span {
                    row[power] = row[power - 1] * top;
                    row[..power].iter_mut().for_each(|term| *term *= bottom);
                }
            }
        }
        Self { role, cut, length, before, span, matrix }
    }

    /// Whether it changes nothing, as down a signal.
    pub fn is_trivial(&self) -> bool {
        self.cut.points == 1 && self.cut.tiles == self.length
    }

    /// Whether [the transpose](Self::apply_transposed) adds to what is there.
    pub fn adds(&self) -> bool {
        self.role != Role::Output
    }

    /// The floats that so many become.
    pub fn transformed_floats(&self, floats: usize) -> usize {
        floats / self.length * self.cut.tiles * self.cut.points
    }

    /// Turns `[line][position][inner]` into `[point][line][tile][inner]`, at the start of `points`.
    pub fn apply<'a>(
        &self,
        cpu: Cpu,
        values: &[f32],
        inner: usize,
        points: &'a mut [f32],
    ) -> &'a [f32] {
        let points = &mut points[..self.transformed_floats(values.len())];
        let (lines, c_row) = (values.len() / (self.length * inner), points.len() / self.cut.points);
        let rows = Repeat { count: self.cut.points, a: MOST, b: 0, c: c_row };
        for (taps, ways, [from, to]) in self.window_runs(lines, inner) {
            let loops = [Loop::ONCE, Loop::ONCE, Loop { count: taps.len(), a: 1, b: inner }];
            let product = Gemm::over([ways[0], ways[1], rows], inner, loops);
            let matrix = &self.matrix.as_flattened()[taps.start..];
            product.run(cpu, matrix, &values[from..], Start::Zero, &mut points[to..]);
        }
        points
    }

    /// The transpose of [`apply`](Self::apply).
    pub fn apply_transposed(&self, cpu: Cpu, points: &[f32], inner: usize, values: &mut [f32]) {
        let lines = values.len() / (self.length * inner);
        let start = if self.adds() { Start::Kept } else { Start::Zero };
        let each_point =
            Loop { count: self.cut.points, a: MOST, b: lines * self.cut.tiles * inner };
        for (taps, ways, [to, from]) in self.window_runs(lines, inner) {
            let [lines, tiles] = ways.map(|way| Repeat { b: way.c, c: way.b, ..way });
            let rows = Repeat { count: taps.len(), a: 1, b: 0, c: inner };
            let product =
                Gemm::over([lines, tiles, rows], inner, [Loop::ONCE, Loop::ONCE, each_point]);
            let matrix = &self.matrix.as_flattened()[taps.start..];
            product.run(cpu, matrix, &points[from..], start, &mut values[to..]);
        }
    }

    /// For each run of tiles with the same part of their span inside the operand: that part, the
    /// loops over the lines and the tiles, and where they start. Their strides are `b` in the
    /// operand, and `c` among the points.
    fn window_runs(
        &self,
        lines: usize,
        inner: usize,
    ) -> impl Iterator<Item = (Range<usize>, [Repeat; 2], [usize; 2])> {
        let Self { cut: Cut { step, tiles, .. }, span, before, length, .. } = *self;
        let along = WindowAxis { size: span, stride: step, dilation: 1, before, outputs: tiles };
        window_runs(along, length).map(move |WindowRun { outputs, taps, input }| {
            let lines = Repeat { count: lines, a: 0, b: length * inner, c: tiles * inner };
            let tiles = Repeat { count: outputs.len(), a: 0, b: step * inner, c: inner };
            (taps, [lines, tiles], [input.min(length) * inner, outputs.start * inner])
        })
    }
}
