//! IDX, the format of MNIST and its relatives.

use std::io::{self, Read};

use super::{Array, Scalar};
use crate::data::files::content::is_idx;

fn scalar(code: u8) -> Option<Scalar> {
    match code {
        0x08 => Some(Scalar::Unsigned(1)),
        0x09 => Some(Scalar::Signed(1)),
        0x0B => Some(Scalar::Signed(2)),
        0x0C => Some(Scalar::Signed(4)),
        0x0D => Some(Scalar::Float(4)),
        0x0E => Some(Scalar::Float(8)),
        _ => None,
    }
}

pub fn parse(mut file: impl Read) -> io::Result<Array> {
    let mut word = || {
        let mut word = [0; 4];
        file.read_exact(&mut word).map(|()| word).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it is cut short inside its header"),
            _ => error,
        })
    };
    let magic = word()?;
    let scalar = scalar(magic[2]).filter(|_| is_idx(&magic));
    let scalar = scalar.ok_or_else(|| io::Error::other("it is not an IDX file"))?;
    let dims = (0..magic[3]).map(|_| word().map(|size| u32::from_be_bytes(size) as usize));
    let dims = dims.collect::<io::Result<_>>()?;
    Array::read(file, dims, scalar, true)
}
