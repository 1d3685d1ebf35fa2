//! NumPy's `.npy` files.

use std::io::{self, Read};
use std::path::Path;

use motenet_core::model::{Element, Shape};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::{Array, Scalar};
use crate::data::files::content::NPY_MAGIC;
use crate::data::files::stream;
use crate::{Error, Result, files, limits};

/// A plain array's header is 128 bytes or so.
const MAX_HEADER_BYTES: usize = 4096;

pub fn read(path: &Path) -> Result<Array> {
    parse(stream::open(path)?).map_err(|error| Error::in_file(path, error))
}

/// Reads a model's own input tensors: one, or one to a row. Gives their little-endian bytes.
///
/// Other types are converted, except floats to integers. Nothing is scaled or quantised.
pub fn read_tensors(path: &Path, shape: Shape, element: Element) -> Result<Vec<u8>> {
    let mut array = read(path)?;
    let refuse = |cause: String| {
        let fix = format!("save them as {}, scaled as `motenet inspect` shows", element.name());
        Error::in_file(path, cause).fix(fix)
    };
    let in_file = |error| Error::in_file(path, error);
    if array.arrange(shape).map_err(in_file)? {
        let cause = format!("its channels come first; the model takes {shape}");
        return Err(Error::in_file(path, cause).fix("move the channels to the last axis"));
    }
    let range = match element {
        Element::I8 => -128.0..=127.0,
        Element::U8 => 0.0..=255.0,
        Element::F32 => f32::MIN..=f32::MAX,
    };
    if element != Element::F32 && matches!(array.scalar, Scalar::Float(_)) {
        return Err(refuse(format!("it holds floats; the model's input is {}", element.name())));
    }
    let mut bytes = Vec::new();
    limits::reserve(&mut bytes, array.len() * element.bytes()).map_err(in_file)?;
    for index in 0..array.len() {
        match array.finite(index).map_err(in_file)? {
            value if !range.contains(&value) => {
                return Err(refuse(format!("it holds {value}, outside {}", element.name())));
            }
            value if element == Element::F32 => bytes.extend(value.to_le_bytes()),
            value => bytes.push(value as i32 as u8),
        }
    }
    Ok(bytes)
}

/// Writes little-endian values, with the last axis varying fastest, as an array.
pub fn write(path: &Path, dims: &[usize], element: Element, bytes: &[u8]) -> Result<()> {
    assert_eq!(dims.iter().product::<usize>() * element.bytes(), bytes.len());
    let shape: Vec<u64> = dims.iter().map(|&dim| dim as u64).collect();
    let descr = match element {
        Element::I8 => "'|i1'",
        Element::U8 => "'|u1'",
        Element::F32 => "'<f4'",
    };
    let header = |dtype| {
        let options = WriteOptions::new_header_only().dtype(dtype).shape(&shape);
        options.writer(Vec::new()).write_header_only()
    };
    let mut file = DType::parse(descr).and_then(header).map_err(|e| Error::in_file(path, e))?;
    file.extend_from_slice(bytes);
    files::write(path, &file)
}

pub(in crate::data) fn parse(mut file: impl Read) -> io::Result<Array> {
    let header = header(&mut file)?;
    let DType::Plain(kind) = header.dtype() else { return Err(not_plain()) };
    let scalar = match (kind.type_char(), kind.num_bytes().unwrap_or(0)) {
        (TypeChar::Bool | TypeChar::Uint, bytes @ 1..=8) => Scalar::Unsigned(bytes),
        (TypeChar::Int, bytes @ 1..=8) => Scalar::Signed(bytes),
        (TypeChar::Float, bytes @ (4 | 8)) => Scalar::Float(bytes),
        (TypeChar::UnicodeStr, bytes @ 1..) => Scalar::Text(bytes),
        (TypeChar::ByteStr, bytes @ 1..) => Scalar::ByteText(bytes),
        (TypeChar::Object, _) => return Err(not_plain()),
        _ => return Err(io::Error::other(format!("its type is {kind}; save it as float32"))),
    };
    let sizes = header.shape().iter().map(|&size| usize::try_from(size).unwrap_or(usize::MAX));
    let big_endian = kind.endianness() == Endianness::Big;
    Ok(match header.order() {
        Order::C => Array::read(file, sizes.collect(), scalar, big_endian)?,
        Order::Fortran => {
            let reversed: Vec<usize> = (0..sizes.len()).rev().collect();
            Array::read(file, sizes.rev().collect(), scalar, big_endian)?.transposed(&reversed)?
        }
    })
}

/// Parses the header, after bounding its length, nesting and shape, which npyz takes on trust.
fn header(file: &mut impl Read) -> io::Result<NpyHeader> {
    let mut bytes = Vec::new();
    file.take(12).read_to_end(&mut bytes)?;
    let end = match bytes.strip_prefix(NPY_MAGIC) {
        Some(&[1, _, low, high, _, _]) => 10 + u64::from(u16::from_le_bytes([low, high])),
        Some(&[_, _, a, b, c, d]) => 12 + u64::from(u32::from_le_bytes([a, b, c, d])),
        _ => return Err(io::Error::other("it is not a NumPy .npy file")),
    };
    let damaged = || io::Error::other("its .npy header is damaged or cut short");
    if !(12..=MAX_HEADER_BYTES as u64).contains(&end) {
        return Err(damaged());
    }
    file.take(end - 12).read_to_end(&mut bytes)?;
    if bytes[12..].iter().filter(|byte| b"([{".contains(byte)).count() > 3 {
        return Err(not_plain());
    }
    // Python 2 wrote sizes such as `200L`.
    for at in 13..bytes.len() {
        if bytes[at] == b'L' && bytes[at - 1].is_ascii_digit() {
            bytes[at] = b' ';
        }
    }
    let text = String::from_utf8_lossy(&bytes[10..]);
    let sizes = text.split(['(', ',', ')']).filter_map(|size| size.trim().parse::<usize>().ok());
    limits::check_bytes(sizes.fold(1, |count, size| count.saturating_mul(size.max(1))))?;
    NpyHeader::from_reader(&bytes[..]).map_err(|_| damaged())
}

fn not_plain() -> io::Error {
    io::Error::other("it holds Python objects or records; save a plain array of numbers")
}
