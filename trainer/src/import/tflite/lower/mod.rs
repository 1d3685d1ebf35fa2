//! Turns a graph's operators into motenet's layers, or lists every one that it cannot.
//!
//! Shapes are worked out afresh, since a file with a dynamic batch holds placeholders. Reshapes and
//! pads are only noted in a [`View`], and become layers if their reader cannot absorb them.

mod activation;
mod dilation;
mod elementwise;
mod glue;
mod layout;
mod view;
mod weighted;
mod window;

use motenet_core::meaning::Quantisation;
use motenet_core::model::{Element, MAX_VALUES, Shape};

use super::read::{MAX_RANK, Operator, Subgraph, Tensor, count};
use crate::Error;
use crate::import::Imported;
use crate::import::builder::{Builder, Built};
use crate::import::fault::{Fault, Result, at_most};
use dilation::Absorbed;
use view::{Value, View, shape_of};

type Rule<'a> = fn(&mut Lowering<'a>, &Operator) -> Result<Value>;

const REBUILD: &str = "rebuild the model with a batch of 1 from the layers in docs/importing.md; \
    for an integer model, convert with a representative dataset and \
    `target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]`";

struct Lowering<'a> {
    graph: &'a Subgraph<'a>,
    builder: Builder,
    /// What each of the file's tensors has become so far.
    values: Vec<Option<Value>>,
    /// The operators that read each tensor's values, by position.
    readers: Vec<Vec<usize>>,
    /// The operators whose work an earlier one has done, by position.
    absorbed: Vec<Option<Absorbed>>,
}

/// `input` gives the model's input another shape with as many values.
pub fn lower(file: &[u8], input: Option<Shape>) -> crate::Result<Imported> {
    let graph = &Subgraph::read(file)?;
    let refuse = |cause| refusal([cause].into_iter().chain(unsupported(graph)).collect());
    let (&[first], &[last]) = (&graph.inputs[..], &graph.outputs[..]) else {
        let (inputs, outputs) = (graph.inputs.len(), graph.outputs.len());
        let cause = format!("the model has {inputs} inputs and {outputs} outputs, not one of each");
        return Err(refuse(cause));
    };
    let mut lowering = match Lowering::new(graph, first, input) {
        Err(Fault::Unsupported(cause)) => return Err(refuse(format!("the input {cause}"))),
        started => started?,
    };
    let read = graph.operators.iter().flat_map(|operator| operator.inputs.iter().flatten());
    let values = read.map(|&id| graph.tensors[id].stored_values());
    lowering.builder.count_weights(values.fold(0, usize::saturating_add))?;
    let mut causes = Vec::new();
    for (position, operator) in graph.operators.iter().enumerate() {
        match lowering.apply(position, operator) {
            Err(Fault::Unsupported(cause)) => causes.push(describe(position, operator, &cause)),
            Err(Fault::Inherited) if !causes.is_empty() => {}
            result => result?,
        }
    }
    if !causes.is_empty() {
        return Err(refusal(causes));
    }
    let dims = lowering.view(last)?.dims;
    let output = lowering.shaped(last, shape_of(&dims))?;
    let output_rank = dims.len().saturating_sub(1).clamp(1, 3) as u8;
    Ok(Imported { network: lowering.builder.finish(output)?, output_rank })
}

/// The operators that have no rule, whatever their inputs.
fn unsupported<'a>(graph: &'a Subgraph<'a>) -> impl Iterator<Item = String> {
    let element = computing_element(graph);
    let cause = move |(position, operator)| match rule(graph, operator, element) {
        Err(Fault::Unsupported(cause)) => Some(describe(position, operator, &cause)),
        _ => None,
    };
    graph.operators.iter().enumerate().filter_map(cause)
}

fn describe(position: usize, operator: &Operator, cause: &str) -> String {
    let custom: String = operator.custom.chars().take(60).flat_map(char::escape_default).collect();
    format!("operator {position} ({}) {cause}", [operator.name, &custom].join(" ").trim_end())
}

fn refusal(causes: Vec<String>) -> Error {
    Error::new(format!("cannot import it:\n  {}", causes.join("\n  "))).fix(REBUILD)
}

/// A model is an integer one if any operator computes int8, conversions aside.
fn computing_element(graph: &Subgraph) -> Element {
    let computing = graph.operators.iter().filter(|operator| operator.name != "QUANTIZE");
    let mut results = computing.flat_map(|operator| &operator.outputs);
    if results.any(|&id| graph.tensors[id].kind == "int8") { Element::I8 } else { Element::F32 }
}

fn rule<'a>(graph: &Subgraph, operator: &Operator, element: Element) -> Result<Rule<'a>> {
    let result = operator.outputs.first().map_or("nothing", |&id| graph.tensors[id].kind);
    let is_sizes = matches!(result, "int32" | "int64");
    let rule: Rule = match operator.name {
        name if is_sizes && glue::folds(name) => return Ok(Lowering::glue),
        "RESHAPE" | "EXPAND_DIMS" | "SQUEEZE" => return Ok(Lowering::reshape),
        "QUANTIZE" | "DEQUANTIZE" => return Ok(Lowering::convert),
        "CONV_2D" | "DEPTHWISE_CONV_2D" => Lowering::convolution,
        "FULLY_CONNECTED" => Lowering::dense,
        "MAX_POOL_2D" | "AVERAGE_POOL_2D" => Lowering::pool,
        "MEAN" | "REDUCE_MAX" => Lowering::reduce,
        "ADD" | "SUB" | "MUL" => Lowering::arithmetic,
        "CONCATENATION" => Lowering::concatenate,
        "PAD" => Lowering::pad,
        "SOFTMAX" => Lowering::softmax,
        _ if activation::standalone(operator)?.is_some() => Lowering::activation,
        "SPACE_TO_BATCH_ND" => Lowering::dilated,
        "BATCH_TO_SPACE_ND" => Lowering::stray_batch_to_space,
        _ => return Err(Fault::unsupported("is not supported")),
    };
    match result {
        _ if result == element.name() => Ok(rule),
        "float32" => Err(Fault::unsupported("computes in float32, in an integer model")),
        _ => Err(Fault::unsupported(format!("computes in {result}, not int8 or float32"))),
    }
}

impl<'a> Lowering<'a> {
    fn new(graph: &'a Subgraph<'a>, input: usize, shape: Option<Shape>) -> Result<Self> {
        let tensor @ Tensor { dims, kind, .. } = &graph.tensors[input];
        let computing = computing_element(graph);
        let element = tensor.element().filter(|&e| e == computing || computing == Element::I8);
        let element = element.ok_or_else(|| Fault::unsupported(format!("is {kind}")))?;
        if tensor.open_sized {
            return Err(Fault::unsupported("has an open size besides the batch"));
        } else if let [batch @ (2..), _, ..] = dims[..] {
            return Err(Fault::unsupported(format!("has a batch of {batch}")));
        } else if !(1..=MAX_VALUES).contains(&count(dims)) {
            return Err(Fault::unsupported(format!("must have from 1 to {MAX_VALUES} values")));
        }
        let shape = shape.filter(|shape| shape.values() == count(dims)).unwrap_or(shape_of(dims));
        let built = Built { shape, element, quantisation: tensor.quantisation()? };

        let stored = |(id, tensor): (_, &Tensor)| tensor.is_constant().then_some(Value::Stored(id));
        let mut values: Vec<_> = graph.tensors.iter().enumerate().map(stored).collect();
        values[input] = Some(View::of(0, dims.clone()));
        let mut readers = vec![Vec::new(); values.len()];
        for (at, reader) in graph.operators.iter().enumerate().filter(|(_, o)| o.name != "SHAPE") {
            reader.inputs.iter().flatten().for_each(|&id| readers[id].push(at));
        }
        let absorbed = vec![None; graph.operators.len()];
        Ok(Self { graph, builder: Builder::new(built, computing), values, readers, absorbed })
    }

    fn apply(&mut self, position: usize, operator: &Operator) -> Result<()> {
        let value = match self.absorbed[position].take() {
            Some(Absorbed::Inside) => None,
            Some(Absorbed::Gives(value)) => Some(value),
            Some(Absorbed::Passes(id)) => Some(self.value(id)?.clone()),
            None => Some(rule(self.graph, operator, self.builder.element)?(self, operator)?),
        };
        self.values[operator.output()?] = value;
        Ok(())
    }

    fn result(&self, operator: &Operator) -> Result<&'a Tensor<'a>> {
        Ok(&self.graph.tensors[operator.output()?])
    }

    fn quantisation(&self, id: usize) -> Result<Quantisation> {
        self.graph.tensors[id].quantisation()
    }
}
