//! FlatBuffers tables, read by field number through planus's bounds-checked reader.

use planus::errors::ErrorKind;
use planus::{SliceWithStartOffset as Bytes, TableRead, Vector, VectorRead, table_reader};

use crate::import::Fault;

#[derive(Clone, Copy)]
pub struct Table<'a>(table_reader::Table<'a>);

/// A vector of tables.
#[derive(Clone, Copy)]
pub struct Tables<'a> {
    offsets: Bytes<'a>,
    len: usize,
}

fn broken<E>(_: E) -> Fault {
    Fault::damaged("it points to data that is not there")
}

impl<'a> Table<'a> {
    pub fn root(file: &'a [u8]) -> Result<Self, Fault> {
        Self::from_buffer(Bytes { buffer: file, offset_from_start: 0 }, 0).map_err(broken)
    }

    pub fn field<T: TableRead<'a>>(self, field: usize) -> Result<Option<T>, Fault> {
        self.0.access(field, "", "").map_err(broken)
    }

    pub fn or<T: TableRead<'a>>(self, field: usize, default: T) -> Result<T, Fault> {
        Ok(self.field(field)?.unwrap_or(default))
    }

    pub fn vector<T: VectorRead<'a>>(self, field: usize) -> Result<Vector<'a, T>, Fault> {
        self.or(field, Vector::new_empty())
    }

    pub fn tables(self, field: usize) -> Result<Tables<'a>, Fault> {
        self.or(field, Tables { offsets: Bytes { buffer: &[], offset_from_start: 0 }, len: 0 })
    }
}

impl<'a> Tables<'a> {
    pub fn get(self, index: usize) -> Result<Table<'a>, Fault> {
        if index >= self.len {
            return Err(broken(index));
        }
        Table::from_buffer(self.offsets, 4 * index).map_err(broken)
    }

    pub fn at_most(
        self,
        limit: usize,
        what: &str,
    ) -> Result<impl Iterator<Item = Result<Table<'a>, Fault>>, Fault> {
        if self.len > limit {
            return Err(Fault::too_many(limit, what));
        }
        Ok((0..self.len).map(move |index| self.get(index)))
    }
}

impl<'a> TableRead<'a> for Table<'a> {
    fn from_buffer(buffer: Bytes<'a>, offset: usize) -> Result<Self, ErrorKind> {
        table_reader::Table::from_buffer(buffer, offset).map(Self)
    }
}

impl<'a> TableRead<'a> for Tables<'a> {
    fn from_buffer(buffer: Bytes<'a>, offset: usize) -> Result<Self, ErrorKind> {
        let len = <Vector<u32> as TableRead>::from_buffer(buffer, offset)?.len();
        let distance = <u32 as TableRead>::from_buffer(buffer, offset)? as usize;
        Ok(Self { offsets: buffer.advance(offset + distance + 4)?, len })
    }
}
