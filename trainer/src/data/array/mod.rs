//! Arrays of any type and rank, from IDX and NumPy files.

pub(super) mod idx;
pub mod npy;
pub(super) mod sets;

use std::io::{self, Read};

use motenet_core::model::Shape;

use super::Values;
use super::answers::{Answers, Names};
use crate::limits::{self, MAX_OUTPUTS};

/// This much is read before the whole array is allocated, so a false header costs little memory.
const TRIAL_BYTES: usize = 1 << 20;

/// An array, whatever the byte order and layout of its file.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub dims: Vec<usize>,
    pub scalar: Scalar,
    /// The values, little-endian, with the last axis varying fastest.
    pub bytes: Vec<u8>,
}

/// The type of an array's values, with the bytes that each takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// Also booleans.
    Unsigned(usize),
    Signed(usize),
    Float(usize),
    /// UTF-32 text, padded with zeros.
    Text(usize),
    /// UTF-8 text, padded with zeros.
    ByteText(usize),
}

impl Scalar {
    fn bytes(self) -> usize {
        match self {
            Self::Unsigned(bytes) | Self::Signed(bytes) | Self::Float(bytes) => bytes,
            Self::Text(bytes) | Self::ByteText(bytes) => bytes,
        }
    }

    fn is_text(self) -> bool {
        matches!(self, Self::Text(_) | Self::ByteText(_))
    }
}

impl Array {
    /// Reads the values that follow a header, and expects the file to end there.
    fn read(
        mut file: impl Read,
        dims: Vec<usize>,
        scalar: Scalar,
        big_endian: bool,
    ) -> io::Result<Self> {
        let size = dims.iter().fold(scalar.bytes(), |size, &dim| size.saturating_mul(dim));
        if size == 0 {
            return Err(io::Error::other(format!("its array, of shape {dims:?}, is empty")));
        }
        limits::check_bytes(size)?;
        let mut bytes = Vec::new();
        let mut values = file.by_ref().take(size as u64);
        if values.by_ref().take(TRIAL_BYTES as u64).read_to_end(&mut bytes)? == TRIAL_BYTES {
            limits::reserve(&mut bytes, size - TRIAL_BYTES)?;
            values.read_to_end(&mut bytes)?;
        }
        let found = bytes.len();
        if found < size {
            return Err(io::Error::other(format!(
                "it is cut short: shape {dims:?} needs {size} bytes, and only {found} are there"
            )));
        }
        // Reading to the end also checks the checksum of a packed file.
        if file.read(&mut [0])? > 0 {
            return Err(io::Error::other(format!("it holds more than its shape, {dims:?}, says")));
        }
        let word = match scalar {
            Scalar::Text(_) => 4,
            Scalar::ByteText(_) => 1,
            number => number.bytes(),
        };
        if big_endian && word > 1 {
            bytes.chunks_exact_mut(word).for_each(<[u8]>::reverse);
        }
        Ok(Self { dims, scalar, bytes })
    }

    fn len(&self) -> usize {
        self.bytes.len() / self.scalar.bytes()
    }

    /// The value at `index`, counted through all axes. Text gives NaN.
    pub fn number(&self, index: usize) -> f64 {
        let size = self.scalar.bytes();
        let bytes = self.bytes[index * size..][..size].iter();
        let bits = bytes.rev().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
        match self.scalar {
            Scalar::Unsigned(_) => bits as f64,
            Scalar::Signed(_) => ((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)) as f64,
            Scalar::Float(4) => f32::from_bits(bits as u32).into(),
            Scalar::Float(_) => f64::from_bits(bits),
            Scalar::Text(_) | Scalar::ByteText(_) => f64::NAN,
        }
    }

    /// The same values with their axes reordered: new axis `i` is old axis `axes[i]`.
    fn transposed(self, axes: &[usize]) -> io::Result<Self> {
        let size = self.scalar.bytes();
        let stride = |&axis: &usize| self.dims[axis + 1..].iter().product::<usize>() * size;
        let strides: Vec<usize> = axes.iter().map(stride).collect();
        let dims: Vec<usize> = axes.iter().map(|&axis| self.dims[axis]).collect();
        let mut bytes = Vec::new();
        limits::reserve(&mut bytes, self.bytes.len())?;
        let (mut position, mut offset) = (vec![0; dims.len()], 0);
        for _ in 0..self.len() {
            bytes.extend_from_slice(&self.bytes[offset..][..size]);
            for axis in (0..dims.len()).rev() {
                position[axis] += 1;
                offset += strides[axis];
                if position[axis] < dims[axis] {
                    break;
                }
                offset -= std::mem::take(&mut position[axis]) * strides[axis];
            }
        }
        Ok(Self { dims, bytes, ..self })
    }

    /// Up to about `most` rows, evenly spread.
    pub(super) fn some_rows(&self, most: usize) -> Values {
        let rows = *self.dims.first().unwrap_or(&1);
        let each = self.len() / rows;
        let taken = most.min(((1 << 22) / each).max(1));
        let places =
            (0..rows).step_by(rows.div_ceil(taken)).flat_map(|row| row * each..(row + 1) * each);
        Values::narrowest(places.map(|at| self.number(at) as f32).collect())
    }

    /// Takes the array as one input of this shape, or as one to a row.
    pub(super) fn into_inputs(mut self, shape: Shape) -> io::Result<Values> {
        limits::check_samples(self.len() / shape.values())?;
        if self.arrange(shape)? {
            // Move the channels from the first axis of a sample to the last.
            let axes: Vec<usize> = [0].into_iter().chain(2..self.dims.len()).chain([1]).collect();
            self = self.transposed(&axes)?;
        }
        if self.scalar == Scalar::Unsigned(1) {
            return Ok(Values::Bytes(self.bytes));
        }
        let mut floats = Vec::new();
        limits::reserve(&mut floats, self.len())?;
        for index in 0..self.len() {
            floats.push(self.finite(index)?);
        }
        Ok(Values::narrowest(floats))
    }

    /// Makes the first axis count inputs of this shape. Returns whether their channels come first.
    fn arrange(&mut self, shape: Shape) -> io::Result<bool> {
        let holds_one = |dims: &[usize]| dims.iter().product::<usize>() == shape.values();
        if !self.dims.get(1..).is_some_and(holds_one) {
            if !holds_one(&self.dims) {
                return Err(io::Error::other(format!(
                    "its shape is {:?}, but the model takes inputs of {shape}, one to a row",
                    self.dims
                )));
            }
            self.dims.insert(0, 1);
        }
        let squeezed = |dims: &[usize]| dims.iter().copied().filter(|&dim| dim > 1).collect();
        let given: Vec<usize> = squeezed(&self.dims[1..]);
        let wanted: Vec<usize> = squeezed(&[shape.height, shape.width, shape.channels]);
        if given == wanted || given.len() != wanted.len() {
            return Ok(false);
        }
        if shape.channels > 1 && given == squeezed(&[shape.channels, shape.height, shape.width]) {
            self.dims.splice(1.., given);
            return Ok(true);
        }
        Err(io::Error::other(format!("its samples are {given:?}, but the model takes {shape}")))
    }

    fn finite(&self, index: usize) -> io::Result<f32> {
        let value = self.number(index) as f32;
        if value.is_finite() {
            return Ok(value);
        }
        let each = self.len() / self.dims.first().unwrap_or(&1);
        let found = if self.scalar.is_text() { "text".into() } else { value.to_string() };
        Err(io::Error::other(format!(
            "row {}, value {} (counted from 0) is {found}, where a number is needed; \
             drop or fill such rows before saving",
            index / each,
            index % each
        )))
    }

    /// Takes each row as one answer: a name, a number, a one-hot row or several quantities.
    fn into_answers(self) -> io::Result<Answers> {
        let each = self.len() / self.dims.first().unwrap_or(&1);
        limits::check_samples(self.len() / each)?;
        if each > MAX_OUTPUTS {
            let cause = format!("a sample may have at most {MAX_OUTPUTS} answers");
            return Err(io::Error::other(cause));
        }
        if self.scalar.is_text() && each == 1 {
            let mut names = Names::default();
            for bytes in self.bytes.chunks_exact(self.scalar.bytes()) {
                let letters = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
                let name: String = match self.scalar {
                    Scalar::Text(_) => letters.filter_map(char::from_u32).collect(),
                    _ => String::from_utf8_lossy(bytes).into(),
                };
                names.push(name.trim_end_matches('\0'));
            }
            return Ok(Answers::Names(names));
        }
        let mut values = Vec::new();
        limits::reserve(&mut values, self.len())?;
        for index in 0..self.len() {
            values.push(self.finite(index).map(|_| self.number(index))?);
        }
        let hot = |row: &[f64]| {
            let is_one_hot = row.iter().filter(|&&value| value != 0.0).count() == 1;
            row.iter().position(|&value| value == 1.0 && is_one_hot).map(|class| class as f64)
        };
        Ok(match values.chunks(each).map(hot).collect() {
            _ if each == 1 => Answers::numbers("y", values),
            Some(classes) => Answers::numbers("class", classes),
            None => {
                Answers::Numbers { titles: (0..each).map(|n| format!("y{n}")).collect(), values }
            }
        })
    }
}
