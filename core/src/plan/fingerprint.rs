//! A hash of a plan, so that fixed firmware can recognise its model's files without parsing them.

use super::{Plan, Step, Tensor, Work};
use crate::model::{Sweep, Walk};

impl Plan {
    /// A 64-bit hash of everything that decides what the steps compute and where their data lies.
    pub const fn fingerprint(&self, steps: &[Step]) -> u64 {
        let mut hash = Hash::START.tensor(&self.input).tensor(&self.logits).tensor(&self.output);
        hash = hash.words(&[self.arena_bytes, self.parameter_bytes]);
        let mut index = 0;
        while index < steps.len() {
            let step = &steps[index];
            hash = hash.tensor(&step.input).tensor(&step.output).work(&step.work);
            hash = hash.words(&[step.scratch, step.parameters]);
            index += 1;
        }
        hash.0
    }
}

/// FNV-1a, fed whole numbers instead of bytes.
#[derive(Clone, Copy)]
struct Hash(u64);

impl Hash {
    const START: Self = Self(0xcbf2_9ce4_8422_2325);

    const fn words(self, words: &[usize]) -> Self {
        match words {
            [] => self,
            [word, rest @ ..] => {
                Self((self.0 ^ *word as u64).wrapping_mul(0x100_0000_01b3)).words(rest)
            }
        }
    }

    const fn tensor(self, &Tensor { shape, element, offset }: &Tensor) -> Self {
        self.words(&[shape.height, shape.width, shape.channels, element as usize, offset])
    }

    const fn sweep(self, &Sweep { size, stride, dilation, before, outputs }: &Sweep) -> Self {
        self.words(&[size, stride, dilation, before, outputs])
    }

    const fn walk(self, walk: &Walk) -> Self {
        self.sweep(&walk.rows).sweep(&walk.columns)
    }

    const fn work(self, work: &Work) -> Self {
        match work {
            Work::Dense { format } => self.words(&[0, *format as usize]),
            Work::Conv { format, walk, pool, batched } => {
                self.words(&[1, *format as usize, *batched as usize]).walk(walk).words(pool)
            }
            Work::Depthwise { walk } => self.words(&[2]).walk(walk),
            Work::MaxPool { walk } => self.words(&[3]).walk(walk),
            Work::AveragePool { walk } => self.words(&[4]).walk(walk),
            Work::Mean => self.words(&[5]),
            Work::Add { other } => self.words(&[6]).tensor(other),
            Work::Multiply { other } => self.words(&[7]).tensor(other),
            Work::Concat { other } => self.words(&[8]).tensor(other),
            Work::Pad { before } => self.words(&[9]).words(before),
            Work::Constant => self.words(&[10]),
            Work::Lookup => self.words(&[11]),
            Work::Leaky => self.words(&[12]),
            Work::Tanh => self.words(&[13]),
            Work::Sigmoid => self.words(&[14]),
            Work::Softmax => self.words(&[15]),
            Work::Quantise => self.words(&[16]),
            Work::Dequantise => self.words(&[17]),
        }
    }
}
