//! Turns the table's rows into [`Op`](super::Op) and [`StepKind`](super::StepKind).

macro_rules! operators {
    ($(
        $(#[$doc:meta])*
        $file:ident: $layer:ident $({ $($named:tt)* })? $(($($only:tt)*))? $effect:ident
        $(, step $number:literal $step:ident { $($field:ident),* })*;
    )*) => {
        #[cfg(not(slim))]
        layers! { $($(#[$doc])* $file $layer $({ $($named)* })? $(($($only)*))? $effect;)* }
        steps! { $($file $($number $step { $($field)* })*;)* }
    };
}

#[cfg(not(slim))]
macro_rules! layers {
    ($(
        $(#[$doc:meta])*
        $file:ident $layer:ident $({ $($field:ident: $type:ty),* })? $(($only:ident: $only_type:ty))? $effect:ident;
    )*) => {
        /// What a layer computes.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[allow(missing_docs, reason = "each variant's text covers its fields")]
        pub enum Op {
            $($(#[$doc])* $layer $({ $($field: $type),* })? $(($only_type))?,)*
        }

        #[doc(hidden)]
        #[allow(unused_variables, reason = "each query binds every field")]
        impl Op {
            /// Its output and parameters. `other` is the shape of the tensor that `with` names.
            pub const fn signature(&self, input: Shape, other: Shape) -> Result<Signature, Cause> {
                match *self {
                    $(Self::$layer $({ $($field),* })? $(($only))? => {
                        super::$file::layer(input, $($(field!($field $field or other)),*)? $($only)?)
                    })*
                }
            }

            pub const fn effect(&self) -> Effect {
                match self { $(Self::$layer { .. } => Effect::$effect,)* }
            }

            /// The second tensor that it reads, if it has one.
            pub const fn with(&self) -> Option<usize> {
                match *self { $(Self::$layer { $($($field,)*)? .. } => field!(with in $($($field $field)*)?),)* }
            }

            pub const fn window_mut(&mut self) -> Option<&mut Window> {
                match self { $(Self::$layer { $($($field,)*)? .. } => field!(window in $($($field $field)*)?),)* }
            }

            const fn file(&self) -> &'static str {
                match self { $(Self::$layer { .. } => stringify!($file),)* }
            }
        }
    };
}

macro_rules! steps {
    ($($file:ident $($number:literal $step:ident { $($field:ident)* })*;)*) => {
        $($(pub use super::$file::$step;)*)*

        /// What a step computes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum StepKind {
            $($($step($step),)*)*
            Curve(Curve),
        }

        const KERNELS: &[&[(u8, &str)]] = &[$(super::$file::KERNELS,)*];

        // A curve's number must be no other step's.
        const _: () = { $($(assert!(Curve::from_number($number).is_none());)*)* };

        /// Evaluates `body` with whichever step this is.
        macro_rules! each_step {
            ($kind:expr, |$bound:ident| $body:expr) => {
                match $kind {
                    $($(StepKind::$step($bound) => $body,)*)*
                    StepKind::Curve($bound) => $body,
                }
            };
        }

        #[allow(unused_variables, reason = "each query binds every field")]
        impl StepKind {
            /// Its number in the model file.
            #[cfg(not(slim))]
            const fn number(&self) -> u32 {
                match self {
                    $($(Self::$step(_) => $number,)*)*
                    Self::Curve(curve) => *curve as u32,
                }
            }

            pub(crate) fn decode<'a>(from: &mut postcard::Deserializer<'a, postcard::de_flavors::Slice<'a>>) -> Option<Self> {
                match u32::deserialize(&mut *from).ok()? {
                    $($($number => $step::deserialize(from).ok().map(Self::$step),)*)*
                    number => Curve::from_number(number).map(Self::Curve),
                }
            }

            #[cfg(not(slim))]
            pub(crate) const fn add_to(&self, hash: Hash) -> Hash {
                let hash = hash.numbers(&[self.number() as usize]);
                match self {
                    $($(Self::$step($step { $($field),* }) => { $(let hash = Field($field).add_to(hash);)* hash })*)*
                    Self::Curve(_) => hash,
                }
            }

            /// The second tensor that it reads, if it has one.
            pub const fn other_mut(&mut self) -> Option<&mut Tensor> {
                match self {
                    $($(Self::$step($step { $($field),* }) => field!(other in $($field $field)*),)*)*
                    Self::Curve(_) => None,
                }
            }
        }
    };
}

/// Picks fields by name: `with` and `other` are second inputs, and `window` is a layer's window.
/// Each comes twice, since an identifier that is matched literally cannot also be bound.
macro_rules! field {
    (with in with $field:ident $($rest:ident)*) => { Some($field) };
    (other in other $field:ident $($rest:ident)*) => { Some($field) };
    (window in window $field:ident $($rest:ident)*) => { Some($field) };
    ($wanted:ident in $name:ident $field:ident $($rest:ident)*) => { field!($wanted in $($rest)*) };
    ($wanted:ident in) => { None };
    (with $field:ident or $other:ident) => { $other };
    ($name:ident $field:ident or $other:ident) => { $field };
}
