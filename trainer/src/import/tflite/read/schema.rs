//! The fields of the tables in TensorFlow Lite's `schema.fbs`, in order, as far as they are read.

const TABLES: &[(&str, &str)] = &[
    ("Model", "version operator_codes subgraphs description buffers"),
    ("SubGraph", "tensors inputs outputs operators"),
    ("OperatorCode", "deprecated_builtin_code custom_code version builtin_code"),
    // A union takes two fields.
    ("Operator", "opcode_index inputs outputs builtin_options_type builtin_options"),
    ("Tensor", "shape type buffer name quantization is_variable sparsity shape_signature"),
    ("Quantization", "min max scale zero_point"),
    ("Buffer", "data offset size"),
    // Each operator's options.
    ("CONV_2D", "padding stride_w stride_h activation dilation_w dilation_h"),
    ("DEPTHWISE_CONV_2D", "padding stride_w stride_h multiplier activation dilation_w dilation_h"),
    ("MAX_POOL_2D AVERAGE_POOL_2D", "padding stride_w stride_h filter_w filter_h activation"),
    ("FULLY_CONNECTED", "activation weights_format keep_num_dims"),
    ("ADD SUB MUL", "activation"),
    ("CONCATENATION", "axis activation"),
    ("MEAN REDUCE_MAX", "keep_dims"),
    ("SOFTMAX", "beta"),
    ("LEAKY_RELU", "alpha"),
    ("RESHAPE", "new_shape"),
    ("SQUEEZE", "squeeze_dims"),
    ("STRIDED_SLICE", "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"),
];

/// The number of a table's field.
///
/// # Panics
/// If it is not listed, which is a fault in the code that asks.
pub fn field(table: &str, name: &str) -> usize {
    let found = TABLES.iter().find(|(names, _)| names.split(' ').any(|known| known == table));
    let number = found.and_then(|(_, fields)| fields.split(' ').position(|known| known == name));
    number.unwrap_or_else(|| panic!("{table} has no field {name}"))
}
