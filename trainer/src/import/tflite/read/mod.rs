//! Reads a .tflite file's main graph.
//!
//! Every index in a [`Subgraph`] is in range. Weights stay in the file, and counts are capped, so a
//! damaged file cannot ask for much memory.

mod schema;
mod table;
mod tensor;

use planus::{TableRead, Vector};

use crate::import::fault::{Fault, Result, at_most};
use table::{FlatTable, Tables};
pub use tensor::{Tensor, count};

const MAX_TENSORS: usize = 1 << 16;
const MAX_OPERATORS: usize = 1 << 14;
const MAX_OPERANDS: usize = 256;
pub const MAX_RANK: usize = 8;

/// Tensors, and the operators between them in running order.
pub struct Subgraph<'a> {
    pub tensors: Vec<Tensor<'a>>,
    pub operators: Vec<Operator<'a>>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
}

pub struct Operator<'a> {
    /// The schema's name, such as `CONV_2D`.
    pub name: &'static str,
    /// Its own name, if `name` is `CUSTOM`.
    pub custom: &'a str,
    /// `None` stands for an optional input that is left out.
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<usize>,
    options: Option<FlatTable<'a>>,
}

impl<'a> Subgraph<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self> {
        let model = FlatTable::root(file)?;
        let codes = model.tables("operator_codes", "OperatorCode")?;
        let buffers = model.tables("buffers", "Buffer")?;
        let graph = model.tables("subgraphs", "SubGraph")?.get(0)?;
        let tensors = graph.tables("tensors", "Tensor")?.all(MAX_TENSORS, "tensors")?;
        let read = |&table| Tensor::read(table, buffers, file);
        let tensors: Vec<_> = tensors.iter().map(read).collect::<Result<_>>()?;
        let operators = graph.tables("operators", "Operator")?.all(MAX_OPERATORS, "operators")?;
        let read = |&table| Operator::read(table, codes, tensors.len());
        let operators = operators.iter().map(read).collect::<Result<_>>()?;
        let ends = |field| present(tensor_list(graph, field, tensors.len())?);
        Ok(Self { inputs: ends("inputs")?, outputs: ends("outputs")?, tensors, operators })
    }
}

impl<'a> Operator<'a> {
    fn read(table: FlatTable<'a>, codes: Tables<'a>, tensors: usize) -> Result<Self> {
        let code = codes.get(table.or("opcode_index", 0u32)? as usize)?;
        // Old files fill only the one-byte field, and new ones cap it at 127.
        let number = i32::from(code.or("deprecated_builtin_code", 0i8)?);
        let name = schema::operator(number.max(code.or("builtin_code", 0)?)).unwrap_or("UNKNOWN");
        Ok(Self {
            name,
            custom: code.or("custom_code", "")?,
            inputs: tensor_list(table, "inputs", tensors)?,
            outputs: present(tensor_list(table, "outputs", tensors)?)?,
            options: table.table("builtin_options", name)?,
        })
    }

    /// An input that the operator cannot do without.
    pub fn input(&self, position: usize) -> Result<usize> {
        self.optional(position).ok_or_else(|| Fault::damaged("an operator lacks an input"))
    }

    pub fn optional(&self, position: usize) -> Option<usize> {
        self.inputs.get(position).copied().flatten()
    }

    pub fn output(&self) -> Result<usize> {
        match self.outputs[..] {
            [output] => Ok(output),
            _ => Err(Fault::damaged("an operator has the wrong number of outputs")),
        }
    }

    pub fn option<T: TableRead<'a>>(&self, field: &str, default: T) -> Result<T> {
        if let Some(options) = self.options { options.or(field, default) } else { Ok(default) }
    }
}

fn tensor_list(table: FlatTable, field: &str, tensors: usize) -> Result<Vec<Option<usize>>> {
    let list: Vector<i32> = table.vector(field)?;
    at_most(MAX_OPERANDS, list.len(), "inputs or outputs in one list")?;
    let checked = |index: i32| match usize::try_from(index) {
        Ok(index) if index < tensors => Ok(Some(index)),
        _ if index == -1 => Ok(None),
        _ => Err(Fault::damaged("it names a tensor that does not exist")),
    };
    list.iter().map(checked).collect()
}

fn present(list: Vec<Option<usize>>) -> Result<Vec<usize>> {
    list.into_iter().collect::<Option<_>>().ok_or_else(|| Fault::damaged("a tensor is missing"))
}
