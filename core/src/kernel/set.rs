//! The pieces of code that firmware may link or leave out. Each operator declares its own.

use serde::{Deserialize, Serialize};

use crate::backend::Backend;

/// A piece of code that runs some kinds of step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(pub(crate) u8);

/// A set of kernels, one bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernels(pub u64);

impl Kernels {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// The set with one more kernel.
    pub const fn with(self, kernel: Kernel) -> Self {
        Self(self.0 | 1 << kernel.0)
    }

    /// The kernels of this set that `other` lacks.
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether the set holds `kernel`.
    pub const fn contains(self, kernel: Kernel) -> bool {
        self.0 >> kernel.0 & 1 == 1
    }

    /// The kernels in the set.
    pub fn iter(self) -> impl Iterator<Item = Kernel> {
        (0..u64::BITS as u8).map(Kernel).filter(move |&kernel| self.contains(kernel))
    }
}

/// What a firmware is compiled with.
pub trait Build {
    type Backend: Backend;
    const KERNELS: Kernels;
    /// Whether each step is a constant, compiled on its own.
    const UNROLLED: bool;
}

/// Declares an operator's kernels: each one's bit in files and serial messages, and its name.
macro_rules! kernels {
    ($($kernel:ident = $bit:literal: $name:expr),* $(,)?) => {
        #[allow(non_upper_case_globals, reason = "they read as variants")]
        impl $crate::kernel::Kernel {
            $(#[doc = concat!("Runs ", $name, " steps.")] pub const $kernel: Self = Self($bit);)*
        }

        pub const KERNELS: &[(u8, &str)] = &[$(($bit, $name)),*];
    };
}

/// Defines a step's `run`, from the code for each kernel that its `needs` can name. A kernel that the
/// build lacks leaves no code.
macro_rules! run {
    (<$build:ident>($step:ident, $call:ident) $($kernel:ident => $code:expr),* $(,)?) => {
        #[inline(always)]
        pub fn run<$build: Build>(&$step, $call: &mut Call) {
            let needed = $step.needs($call.input, $call.output).kernel;
            $(if const { $build::KERNELS.contains(Kernel::$kernel) } && needed == Kernel::$kernel {
                return $code;
            })*
            debug_assert!(false, "a step must have code for the kernel that it needs");
        }
    };
}

pub(crate) use {kernels, run};
