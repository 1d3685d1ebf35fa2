//! Raw input values, as bytes where they all are.

use std::io;

use rayon::prelude::*;

use super::statistics::extent;
use crate::limits;

/// Raw input values. Pixels stay bytes, to keep large picture sets small.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Whole numbers from 0 to 255.
    Bytes(Vec<u8>),
    /// Any finite numbers. In a table whose gaps are filled, NaN marks one.
    Floats(Vec<f32>),
}

/// Copies some of `count` rows.
pub(super) fn rows<T: Copy>(all: &[T], count: usize, indices: &[usize]) -> Vec<T> {
    let each = all.len() / count.max(1);
    let mut rows = Vec::with_capacity(indices.len() * each);
    indices.iter().for_each(|index| rows.extend_from_slice(&all[index * each..][..each]));
    rows
}

impl Values {
    /// How many values there are, in all samples together.
    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(values) => values.len(),
            Self::Floats(values) => values.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values as they lie in memory.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(values) => values,
            Self::Floats(values) => bytemuck::cast_slice(values),
        }
    }

    /// The value at `index`, counted through all samples.
    #[inline]
    pub fn get(&self, index: usize) -> f32 {
        match self {
            Self::Bytes(values) => values[index].into(),
            Self::Floats(values) => values[index],
        }
    }

    /// Copies some of the `count` rows that they make.
    pub(super) fn select(&self, count: usize, indices: &[usize]) -> Self {
        match self {
            Self::Bytes(all) => rows(all, count, indices).into(),
            Self::Floats(all) => rows(all, count, indices).into(),
        }
    }

    /// Keeps the first of every so many.
    pub(super) fn keep_every(&mut self, step: usize) {
        fn thin<T>(all: &mut Vec<T>, step: usize) {
            let mut places = (0..step).cycle();
            all.retain(|_| places.next() == Some(0));
            all.shrink_to_fit();
        }
        match self {
            Self::Bytes(all) => thin(all, step),
            Self::Floats(all) => thin(all, step),
        }
    }

    /// The lowest and the highest.
    pub(super) fn extent(&self) -> (f32, f32) {
        match self {
            Self::Bytes(all) => {
                let (low, high) =
                    all.iter().fold((u8::MAX, 0), |(low, high), &v| (v.min(low), v.max(high)));
                (low.into(), high.into())
            }
            Self::Floats(all) => extent(all.iter().copied()),
        }
    }

    /// A hash of each run of `size` values, whether they are held as bytes or as floats.
    #[doc(hidden)]
    pub fn digests(&self, size: usize) -> Vec<u64> {
        static CRC: crc::Crc<u64, crc::Table<16>> =
            crc::Crc::<u64, crc::Table<16>>::new(&crc::CRC_64_XZ);
        let of_floats = |sample: &[f32]| {
            let are_bytes = sample.iter().all(|&value| f32::from(value as u8) == value);
            let mut digest = CRC.digest();
            if are_bytes {
                sample.iter().for_each(|&value| digest.update(&[value as u8]));
            } else {
                digest.update(bytemuck::cast_slice(sample));
            }
            digest.finalize()
        };
        match self {
            Self::Bytes(all) => all.par_chunks(size).map(|sample| CRC.checksum(sample)).collect(),
            Self::Floats(all) => all.par_chunks(size).map(of_floats).collect(),
        }
    }

    /// The same numbers, as bytes if they all are.
    pub(super) fn narrowest(floats: Vec<f32>) -> Self {
        // Adding 2^23 leaves a whole number in a float's low bits. Unlike `as`, this vectorises.
        let byte = |value: &f32| (value + 8_388_608.0).to_bits() as u8;
        let are_bytes = |some: &[f32]| {
            some.iter().fold(true, |all, value| all & (f32::from(byte(value)) == *value))
        };
        let mut bytes = Vec::new();
        if floats.chunks(256).all(are_bytes) && bytes.try_reserve_exact(floats.len()).is_ok() {
            bytes.extend(floats.iter().map(byte));
            return Self::Bytes(bytes);
        }
        Self::Floats(floats)
    }

    /// Adds more values, and turns to floats if either has them.
    pub(super) fn append(&mut self, more: Self) -> io::Result<()> {
        match (&mut *self, more) {
            (all, more) if all.is_empty() => *all = more,
            (Self::Bytes(all), Self::Bytes(more)) => {
                limits::reserve(all, more.len())?;
                all.extend_from_slice(&more);
            }
            (Self::Floats(all), more) => {
                limits::reserve(all, more.len())?;
                all.extend((0..more.len()).map(|index| more.get(index)));
            }
            (Self::Bytes(bytes), more) => {
                let mut all = Vec::new();
                limits::reserve(&mut all, bytes.len() + more.len())?;
                all.extend(bytes.iter().map(|&byte| f32::from(byte)));
                *self = Self::Floats(all);
                self.append(more)?;
            }
        }
        Ok(())
    }
}

impl Default for Values {
    fn default() -> Self {
        Self::Bytes(Vec::new())
    }
}

impl From<Vec<u8>> for Values {
    fn from(values: Vec<u8>) -> Self {
        Self::Bytes(values)
    }
}

impl From<Vec<f32>> for Values {
    fn from(values: Vec<f32>) -> Self {
        Self::Floats(values)
    }
}
