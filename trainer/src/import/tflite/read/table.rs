//! FlatBuffers tables, read by field name through planus's bounds-checked reader.

use planus::errors::ErrorKind;
use planus::{SliceWithStartOffset as Bytes, TableRead, Vector, VectorRead, table_reader};

use super::schema;
use crate::import::fault::{Fault, Result, at_most};

/// A table, and its name in the [`schema`].
#[derive(Clone, Copy)]
pub struct FlatTable<'a>(table_reader::Table<'a>, &'static str);

/// A vector of tables.
#[derive(Clone, Copy)]
pub struct Tables<'a> {
    offsets: Bytes<'a>,
    len: usize,
    name: &'static str,
}

fn broken<E>(_: E) -> Fault {
    Fault::damaged("it points to data that is not there")
}

impl<'a> FlatTable<'a> {
    pub fn root(file: &'a [u8]) -> Result<Self> {
        let offsets = Bytes { buffer: file, offset_from_start: 0 };
        Tables { offsets, len: 1, name: "Model" }.get(0)
    }

    fn field<T: TableRead<'a>>(self, field: &str) -> Result<Option<T>> {
        self.0.access(schema::field(self.1, field), "", "").map_err(broken)
    }

    pub fn or<T: TableRead<'a>>(self, field: &str, default: T) -> Result<T> {
        Ok(self.field(field)?.unwrap_or(default))
    }

    pub fn vector<T: VectorRead<'a>>(self, field: &str) -> Result<Vector<'a, T>> {
        self.or(field, Vector::new_empty())
    }

    pub fn table(self, field: &str, name: &'static str) -> Result<Option<Self>> {
        Ok(self.field(field)?.map(|Self(table, _)| Self(table, name)))
    }

    pub fn tables(self, field: &str, name: &'static str) -> Result<Tables<'a>> {
        let offsets = Bytes { buffer: &[], offset_from_start: 0 };
        Ok(Tables { name, ..self.or(field, Tables { offsets, len: 0, name })? })
    }
}

impl<'a> Tables<'a> {
    pub fn get(self, index: usize) -> Result<FlatTable<'a>> {
        if index >= self.len {
            return Err(broken(index));
        }
        let table = table_reader::Table::from_buffer(self.offsets, 4 * index);
        Ok(FlatTable(table.map_err(broken)?, self.name))
    }

    pub fn all(self, limit: usize, what: &str) -> Result<Vec<FlatTable<'a>>> {
        at_most(limit, self.len, what)?;
        (0..self.len).map(|index| self.get(index)).collect()
    }
}

impl<'a> TableRead<'a> for FlatTable<'a> {
    fn from_buffer(buffer: Bytes<'a>, offset: usize) -> std::result::Result<Self, ErrorKind> {
        table_reader::Table::from_buffer(buffer, offset).map(|table| Self(table, ""))
    }
}

impl<'a> TableRead<'a> for Tables<'a> {
    fn from_buffer(buffer: Bytes<'a>, offset: usize) -> std::result::Result<Self, ErrorKind> {
        let len = <Vector<u32> as TableRead>::from_buffer(buffer, offset)?.len();
        let distance = <u32 as TableRead>::from_buffer(buffer, offset)? as usize;
        Ok(Self { offsets: buffer.advance(offset + distance + 4)?, len, name: "" })
    }
}
