//! Which models may take the place of a firmware's built-in one.

use crate::Fixed;
use crate::file::{LoadError, Mote, Program, Stored};

type Checked<'b, P> = Result<Mote<'b, P>, LoadError>;

/// The kind of a built-in model, which decides how its successors are loaded.
pub trait Load: Program {
    /// The kind of a successor that borrows its bytes for `'b`.
    type Loaded<'b>: Program;

    /// Checks that `bytes` hold a model that can take the place of `built_in`.
    fn successor<'b>(built_in: &Mote<Self>, bytes: &'b [u8]) -> Checked<'b, Self::Loaded<'b>>;
}

/// Loader firmware takes any shape whose kernels it has.
impl<const KERNELS: u64> Load for Stored<'_, KERNELS> {
    type Loaded<'b> = Stored<'b, KERNELS>;

    fn successor<'b>(_: &Mote<Self>, bytes: &'b [u8]) -> Checked<'b, Self::Loaded<'b>> {
        Mote::load_limited(bytes)
    }
}

/// Fixed firmware takes retrained weights for the same architecture, inputs and labels.
impl<M: Fixed> Load for M {
    type Loaded<'b> = M;

    fn successor<'b>(built_in: &Mote<M>, bytes: &'b [u8]) -> Checked<'b, M> {
        built_in.retrained(bytes)
    }
}
