//! The pieces of code that firmware may link or leave out.

use serde::{Deserialize, Serialize};

macro_rules! kernels {
    ($($kernel:ident: $name:literal,)*) => {
        /// A piece of code that runs some kinds of step.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kernel {
            $(#[doc = concat!("Runs ", $name, " steps.")] $kernel,)*
        }

        impl Kernel {
            /// Every kernel.
            pub const ALL: &[Self] = &[$(Self::$kernel),*];

            /// What to call it in messages.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$kernel => $name,)*
                }
            }
        }
    };
}

// Files and serial messages store a kernel as its position, so add new ones at the end.
kernels! {
    Dense: "int8 dense",
    Conv: "int8 convolution",
    Int4: "int4 dense or convolution",
    Ternary: "ternary dense or convolution",
    Depthwise: "depthwise convolution",
    MaxPool: "max pool",
    AveragePool: "average pool",
    Mean: "mean",
    Add: "add",
    Multiply: "multiply",
    Lookup: "activation table",
    Softmax: "softmax",
    Copy: "concatenation, pad or constant",
    Convert: "quantise or dequantise",
    FloatProduct: "f32 dense or convolution",
    FloatPool: "f32 pool or mean",
    FloatArithmetic: "f32 add, multiply or ReLU",
    FloatTanh: "f32 tanh",
    FloatSigmoid: "f32 sigmoid",
    FloatSoftmax: "f32 softmax",
}

/// A set of kernels, one bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernels(pub u32);

impl Kernels {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// Every kernel.
    pub const ALL: Self = Self((1 << Kernel::ALL.len()) - 1);

    /// The set with one more kernel.
    pub const fn with(self, kernel: Kernel) -> Self {
        Self(self.0 | 1 << kernel as u32)
    }

    /// The kernels of this set that `other` lacks.
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether the set holds `kernel`.
    pub const fn contains(self, kernel: Kernel) -> bool {
        self.0 >> kernel as u32 & 1 == 1
    }

    /// The kernels in the set.
    pub fn iter(self) -> impl Iterator<Item = Kernel> {
        Kernel::ALL.iter().copied().filter(move |&kernel| self.contains(kernel))
    }
}
