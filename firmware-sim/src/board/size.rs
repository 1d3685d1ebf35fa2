//! Sizes as people write them: bytes, or a number with `K` or `M`.

use std::fmt;
use std::str::FromStr;

use serde::de::{Deserializer, Error, Visitor};

/// A number of bytes. `K` and `M` are 1,024-based.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u32);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let refusal = || format!("`{text}` is not a size below 4096M, such as 2048, 16K or 1M");
        let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
        let unit = match unit.to_ascii_uppercase().as_str() {
            "" | "B" => 1.0,
            "K" | "KB" | "KIB" => 1024.0,
            "M" | "MB" | "MIB" => 1024.0 * 1024.0,
            _ => return Err(refusal()),
        };
        match number.trim().parse::<f64>().map(|number| number * unit) {
            Ok(bytes) if (0.0..=u32::MAX.into()).contains(&bytes) => Ok(Self(bytes as u32)),
            _ => Err(refusal()),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.0.trailing_zeros() {
            20..32 => format!("{}M", self.0 >> 20),
            10..20 => format!("{}K", self.0 >> 10),
            _ => self.0.to_string(),
        })
    }
}

/// Reads one size, or a list of them.
struct Sizes;

impl<'de> Visitor<'de> for Sizes {
    type Value = Vec<u32>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a size, such as 2048 or \"16K\"")
    }

    fn visit_i64<E: Error>(self, bytes: i64) -> Result<Vec<u32>, E> {
        self.visit_str(&bytes.to_string())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<u32>, E> {
        text.parse().map(|Size(bytes)| vec![bytes]).map_err(E::custom)
    }

    fn visit_seq<A: serde::de::SeqAccess<'de>>(self, mut list: A) -> Result<Vec<u32>, A::Error> {
        #[derive(serde::Deserialize)]
        struct Item(#[serde(deserialize_with = "one")] u32);
        std::iter::from_fn(|| list.next_element().transpose())
            .map(|item| item.map(|Item(bytes)| bytes))
            .collect()
    }
}

pub(super) fn list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u32>, D::Error> {
    from.deserialize_any(Sizes)
}

pub(super) fn one<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    match list(from)?[..] {
        [bytes] => Ok(bytes),
        _ => Err(D::Error::custom("expected one size")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_are_1024_based() {
        for (text, bytes) in [("300", 300), ("16K", 16384), ("1.5 kB", 1536), ("2m", 2 << 20)] {
            assert_eq!(text.parse(), Ok(Size(bytes)));
        }
        for text in ["", "K", "-1", "4096M", "16G", "nan", "1,024"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }
}
