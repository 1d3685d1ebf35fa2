//! Hands a step to its kernel.

use super::{
    Call, conv, convert, copy, dense, depthwise, elementwise, float, packed, pool, softmax,
};
use crate::backend::Backend;
use crate::file::Program;
use crate::file::parameters::{Head, Parameters};
use crate::plan::{Kernel, Step};

/// Runs one step. Kernels outside the program's set are not linked.
#[inline(always)]
pub fn run<P: Program, B: Backend>(step: &Step, parameters: &[u32], arena: &mut [u32]) {
    let parameters = Parameters::of(step, parameters);
    let call = &mut Call { step, parameters, arena };
    macro_rules! linked {
        ($($kernel:ident => $run:expr,)*) => {
            match step.kernel() {
                $(Kernel::$kernel => if const { P::KERNELS.contains(Kernel::$kernel) } { $run },)*
            }
        };
    }
    linked! {
        Dense => match const { P::UNROLLED.is_empty() } {
            true => clamped(call, dense::run::<B>),
            false => clamped(call, dense::run_inline::<B>),
        },
        Conv => clamped(call, conv::run::<B>),
        Int4 => clamped(call, packed::run::<B, 4>),
        Ternary => clamped(call, packed::run::<B, 2>),
        Depthwise => clamped(call, depthwise::run::<B>),
        MaxPool => clamped(call, pool::max),
        AveragePool => clamped(call, pool::average),
        Mean => clamped(call, pool::mean),
        Add => clamped(call, elementwise::add),
        Multiply => clamped(call, elementwise::multiply),
        Lookup => elementwise::lookup(call),
        Softmax => softmax::run(call),
        Copy => copy::run(call),
        Convert => convert::run(call),
        FloatProduct => float::clamped(call, float::product::<B>),
        FloatPool => float::clamped(call, float::pool),
        FloatArithmetic => float::clamped(call, float::arithmetic),
        FloatTanh => float::clamped(call, |call, _| float::map(call, libm::tanhf)),
        FloatSigmoid => float::clamped(call, |call, _| float::map(call, float::sigmoid)),
        FloatSoftmax => float::clamped(call, float::softmax),
    }
}

/// Runs an integer kernel, then its fused activation. Kernels saturate to int8, and quantisers fit
/// that range to the activation's, so there is seldom anything left to do.
#[inline(always)]
fn clamped(call: &mut Call, kernel: fn(&mut Call, &Head)) {
    let head = call.parameters.next::<Head>();
    kernel(call, head);
    if (head.low, head.high) != (i8::MIN, i8::MAX) {
        clamp(call, head);
    }
}

#[inline(never)]
fn clamp(call: &mut Call, head: &Head) {
    call.output::<i8>().iter_mut().for_each(|value| *value = (*value).max(head.low).min(head.high));
}
