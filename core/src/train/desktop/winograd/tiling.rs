//! The choice of F(m, k) for each axis, its cost model, and its 1-D Toom-Cook transforms.

use crate::shape::WindowAxis;
use crate::train::layers::window::{WindowRun, window_runs};
use crate::train::node::Node;
use crate::train::simd::{Cpu, Gemm, Loop, Repeat, Start};

/// The interpolation points as fractions, with 1/0 for infinity. More would lose too much precision.
const POINTS: [[f32; 2]; 8] =
    [[1., 1.], [-1., 1.], [0., 1.], [1., 0.], [1., 2.], [-2., 1.], [2., 1.], [-1., 2.]];
const MOST: usize = POINTS.len();
/// How many tiles share each load of the weights, if the samples are small.
const TILES_TOGETHER: usize = 16;

/// F(`step`, k) along one axis.
#[derive(Clone, Copy)]
struct Cut {
    /// The outputs in a tile.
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

/// How a convolution is cut into tiles, and the buffers that this needs.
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

    /// The tiles of one sample.
    pub const fn tiles(&self) -> usize {
        self.down.tiles * self.across.tiles
    }

    pub const fn points(&self) -> usize {
        self.down.points * self.across.points
    }

    /// The floats of the transformed weights, of their transposes, and of weights half transformed.
    pub const fn derived(&self) -> [usize; 3] {
        let all = self.points().saturating_mul(self.weights);
        let half_transformed = self.down.points * self.node.geometry.columns.size;
        [all, all, half_transformed.saturating_mul(self.weights)]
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
        let halfway = larger(lines.saturating_mul(line), half_weights);
        [places.saturating_mul(input.pitch), places.saturating_mul(output.pitch), halfway, weights]
    }
}

/// Whether the method applies to a convolution, and clearly saves time on so many samples.
pub const fn pays(node: &Node, samples: usize) -> bool {
    /// How much dearer a multiplication is in a transform, whose sums are short.
    const TRANSFORM: f64 = 1.5;
    /// The cost of a weight at a point, for transforming it twice and its gradient once.
    const WEIGHT: f64 = 12.0;
    /// More transformed weights than this would crowd the memory, since each shard has a copy.
    const MOST_WEIGHTS: usize = 1 << 22;
    const fn suits(along: WindowAxis) -> bool {
        along.stride == 1 && along.dilation == 1 && along.size < MOST
    }
    let Node { input, output, geometry, .. } = node;
    if !input.learns || input.pitch == 1 || output.pitch == 1 {
        return false;
    }
    let tiling @ Tiling { down, across, weights, .. } = Tiling::new(node);
    let product = (input.shape.channels * output.pitch) as f64;
    let direct = (output.shape.positions() * geometry.taps()) as f64 * product;
    let transform =
        input.pitch * (down.points + across.points) + output.pitch * (down.step + across.step);
    let at_point = tiling.tiles() as f64 * (product + TRANSFORM * transform as f64)
        + WEIGHT * weights as f64 / samples as f64;
    suits(geometry.rows)
        && suits(geometry.columns)
        && tiling.derived()[0] <= MOST_WEIGHTS
        && tiling.points() as f64 * at_point < 0.8 * direct
}

/// The derived floats that a convolution needs, and the scratch.
pub const fn floats(node: &Node) -> (usize, usize) {
    const fn total(sizes: &[usize]) -> usize {
        if let [size, rest @ ..] = sizes { size.saturating_add(total(rest)) } else { 0 }
    }
    (total(&Tiling::new(node).derived()), total(&Tiling::new(node).scratch()))
}

/// The operand that a transform is for. Their matrices are usually called `Bᵀ`, `A` and `G`.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Output,
    Weights,
}

/// The 1-D transform of an operand to the interpolation points.
pub struct AxisTransform {
    role: Role,
    cut: Cut,
    /// The operand's positions along the axis.
    pub length: usize,
    /// How far before them the first tile starts.
    before: usize,
    /// The positions that a tile covers.
    span: usize,
    /// `[point][position in the tile]`.
    matrix: [[f32; MOST]; MOST],
}

impl AxisTransform {
    /// `inputs` is the input's length along the axis.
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
            // The weights carry the denominators of Lagrange's interpolation.
            let gaps = others.clone().map(|[t, b]| b * top - t * bottom);
            row[0] = if role == Role::Weights { 1.0 / gaps.product::<f32>() } else { 1.0 };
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

    /// Whether it is the identity, as along the height of a signal.
    pub fn is_trivial(&self) -> bool {
        self.cut.points == 1 && self.cut.tiles == self.length
    }

    /// Whether [the transpose](Self::apply_transposed) adds to what is there.
    pub fn adds(&self) -> bool {
        self.role != Role::Output
    }

    /// The size of an operand of `floats` values, once transformed.
    pub fn transformed_floats(&self, floats: usize) -> usize {
        floats / self.length * self.cut.tiles * self.cut.points
    }

    /// Turns `[line][position][inner]` into `[point][line][tile][inner]`, at the start of `points`.
    pub fn apply(&self, cpu: Cpu, values: &[f32], inner: usize, points: &mut [f32]) {
        let points = &mut points[..self.transformed_floats(values.len())];
        let (lines, c_row) = (values.len() / (self.length * inner), points.len() / self.cut.points);
        let rows = Repeat { count: self.cut.points, a: MOST, b: 0, c: c_row };
        for run in self.tile_runs() {
            let [lines, tiles] = self.repeats(&run, lines, inner);
            let taps = Loop { count: run.taps.len(), a: 1, b: inner };
            let gemm = Gemm::over([lines, tiles, rows], inner, taps.alone());
            let matrix = &self.matrix.as_flattened()[run.taps.start..];
            let values = &values[run.input.min(self.length) * inner..];
            gemm.run(cpu, matrix, values, Start::Zero, &mut points[run.outputs.start * inner..]);
        }
    }

    /// The transpose of [`apply`](Self::apply).
    pub fn apply_transposed(&self, cpu: Cpu, points: &[f32], inner: usize, values: &mut [f32]) {
        let lines = values.len() / (self.length * inner);
        let start = if self.adds() { Start::Kept } else { Start::Zero };
        let depth = Loop { count: self.cut.points, a: MOST, b: lines * self.cut.tiles * inner };
        for run in self.tile_runs() {
            let reversed = |way: Repeat| Repeat { b: way.c, c: way.b, ..way };
            let [lines, tiles] = self.repeats(&run, lines, inner).map(reversed);
            let rows = Repeat { count: run.taps.len(), a: 1, b: 0, c: inner };
            let gemm = Gemm::over([lines, tiles, rows], inner, depth.alone());
            let matrix = &self.matrix.as_flattened()[run.taps.start..];
            let values = &mut values[run.input.min(self.length) * inner..];
            gemm.run(cpu, matrix, &points[run.outputs.start * inner..], start, values);
        }
    }

    /// The runs of tiles that the operand's edges clip alike.
    fn tile_runs(&self) -> impl Iterator<Item = WindowRun> {
        let Self { cut: Cut { step, tiles, .. }, span, before, length, .. } = *self;
        let along = WindowAxis { size: span, stride: step, dilation: 1, before, outputs: tiles };
        window_runs(along, length)
    }

    /// The loops over lines and a run's tiles, with strides `b` in the operand and `c` in the points.
    fn repeats(&self, run: &WindowRun, lines: usize, inner: usize) -> [Repeat; 2] {
        let Self { cut, length, .. } = *self;
        let lines = Repeat { count: lines, a: 0, b: length * inner, c: cut.tiles * inner };
        [lines, Repeat { count: run.outputs.len(), a: 0, b: cut.step * inner, c: inner }]
    }
}
