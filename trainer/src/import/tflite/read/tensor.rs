//! A tensor's shape, type and quantisation, and a constant's values.

use motenet_core::meaning::Quantisation;
use motenet_core::model::Element;
use planus::Vector;

use super::table::{FlatTable, Tables};
use super::{MAX_RANK, schema};
use crate::import::fault::{Fault, Result, at_most};

pub struct Tensor<'a> {
    /// Sizes, the batch first. With a dynamic batch, only the input's and the constants' are sure.
    pub dims: Vec<usize>,
    /// The schema's name for the type, such as `int8`.
    pub kind: &'static str,
    /// Whether a size other than the batch is left open.
    pub open_sized: bool,
    data: &'a [u8],
    sparse: bool,
    scales: Vector<'a, f32>,
    zero_points: Vector<'a, i64>,
}

impl<'a> Tensor<'a> {
    pub(super) fn read(table: FlatTable<'a>, buffers: Tables<'a>, file: &'a [u8]) -> Result<Self> {
        let dims = table.vector::<i32>("shape")?;
        let signature = table.vector::<i32>("shape_signature")?;
        at_most(MAX_RANK, dims.len().max(signature.len()), "axes in a tensor")?;
        let (scales, zero_points) = match table.table("quantization", "Quantization")? {
            Some(inner) => (inner.vector("scale")?, inner.vector("zero_point")?),
            None => (Vector::new_empty(), Vector::new_empty()),
        };
        Ok(Self {
            dims: dims.iter().map(|size| usize::try_from(size).unwrap_or(1)).collect(),
            kind: schema::element(table.or("type", 0)?).unwrap_or("an unknown type"),
            open_sized: signature.iter().skip(1).any(|size| size < 0),
            data: match table.or("buffer", 0u32)? {
                0 => &[],
                buffer => contents(buffers.get(buffer as usize)?, file)?,
            },
            sparse: table.table("sparsity", "")?.is_some(),
            scales,
            zero_points,
        })
    }

    pub fn is_constant(&self) -> bool {
        !self.data.is_empty()
    }

    /// How many values a constant has, but no more than its bytes. 0 for any other tensor.
    pub fn stored_values(&self) -> usize {
        count(&self.dims).min(self.data.len())
    }

    /// The type, if it is one that motenet's activations can have.
    pub fn element(&self) -> Option<Element> {
        [Element::I8, Element::U8, Element::F32].into_iter().find(|e| e.name() == self.kind)
    }

    /// The one scale and zero point of an activation, or of a constant that stands in for one.
    pub fn quantisation(&self) -> Result<Quantisation> {
        let range = match self.kind {
            "int8" => -128..=127,
            "uint8" => 0..=255,
            _ => return Ok(Quantisation::NONE),
        };
        match (self.scales.len(), self.scales.first(), self.zero_points.first().unwrap_or(0)) {
            (1, Some(scale), zero) if scale.is_normal() && scale > 0.0 && range.contains(&zero) => {
                Ok(Quantisation { scale, zero_point: zero as i32 })
            }
            _ => Err(Fault::unsupported("needs one positive scale and one zero point per tensor")),
        }
    }

    /// The scale of each output channel of these weights; 1 for floats.
    pub fn weight_scales(&self, channels: usize) -> Result<Vec<f32>> {
        if self.kind != "int8" {
            return Ok(vec![1.0; channels]);
        }
        if ![1, channels].contains(&self.scales.len())
            || self.scales.iter().any(|scale| !scale.is_finite() || scale < 0.0)
            || self.zero_points.iter().any(|zero_point| zero_point != 0)
        {
            return Err(Fault::unsupported("needs symmetric weights, scaled by output channel"));
        }
        Ok(self.scales.iter().cycle().take(channels).collect())
    }

    /// A constant's values as they are stored, before any scale.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        let numbers = match self.kind {
            _ if self.sparse => return Err(Fault::unsupported("has sparse weights")),
            "int8" => self.decode(|bytes| i8::from_le_bytes(bytes).into())?,
            "int32" => self.decode(|bytes| i32::from_le_bytes(bytes).into())?,
            "int64" => self.decode(|bytes| i64::from_le_bytes(bytes) as f64)?,
            "float32" => self.decode(|bytes| f32::from_le_bytes(bytes).into())?,
            "float16" => self.decode(|bytes| widen(u16::from_le_bytes(bytes)).into())?,
            kind => return Err(Fault::unsupported(format!("has a constant of {kind}"))),
        };
        if numbers.iter().any(|number| !number.is_finite()) {
            return Err(Fault::unsupported("has weights that are infinite or not a number"));
        }
        Ok(numbers)
    }

    fn decode<const N: usize>(&self, value: fn([u8; N]) -> f64) -> Result<Vec<f64>> {
        if count(&self.dims).saturating_mul(N) != self.data.len() {
            return Err(Fault::damaged("a constant's shape and length disagree"));
        }
        Ok(self.data.as_chunks().0.iter().map(|&bytes| value(bytes)).collect())
    }
}

/// The product of sizes. Saturates, so that absurd ones fail a limit.
pub fn count(dims: &[usize]) -> usize {
    dims.iter().fold(1, |count, &size| count.saturating_mul(size))
}

/// A buffer's bytes, which are in the buffer itself or, if it has an offset, after the graph.
fn contents<'a>(buffer: FlatTable<'a>, file: &'a [u8]) -> Result<&'a [u8]> {
    match (buffer.or("offset", 0u64)? as usize, buffer.or("size", 0u64)? as usize) {
        (0 | 1, _) => buffer.or("data", &[][..]),
        (offset, size) => (file.get(offset..).and_then(|rest| rest.get(..size)))
            .ok_or_else(|| Fault::damaged("weights lie past its end")),
    }
}

/// From half precision, whose exponent has a bias of 15 where f32's has 127.
fn widen(half: u16) -> f32 {
    let (sign, magnitude) = (u32::from(half & 0x8000) << 16, u32::from(half & 0x7fff) << 13);
    let rebias = if half & 0x7c00 == 0x7c00 { f32::INFINITY } else { 2f32.powi(112) };
    f32::from_bits(sign | magnitude) * rebias
}
