//! Activations. Each is one row, from which its f32 step, its int8 table, its training passes and
//! its name in recipes all follow.

use super::prelude::*;
use crate::kernel::elementwise::map;

/// How an activation is computed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg(not(slim))]
pub enum Form {
    /// It clamps to these bounds, which the step before it can do.
    Clamp(f32, f32),
    /// It multiplies negative values by this slope.
    Leaky(f32),
    Curve(Curve),
}

/// The side of a curve that its gradient is worked out from. Training saves memory on `Output`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg(not(slim))]
pub enum Side {
    Input,
    Output,
}

macro_rules! activations {
    (
        ramps { $($(#[$ramp_doc:meta])* $ramp:ident $(($slope:ident = $default:literal))?: $ramp_name:ident, $form:expr;)* }
        curves { $(
            $(#[$doc:meta])* $curve:ident: $name:ident, step $number:literal, kernel $kernel:ident = $bit:literal,
            useful $useful:expr, value |$l:ident, $x:ident| $value:expr,
            gradient $side:ident |$at:ident, $dy:ident| $gradient:expr;
        )* }
    ) => {
        /// A function applied to each value.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[cfg(not(slim))]
        pub enum Activation {
            $($(#[$ramp_doc])* $ramp $((#[doc = stringify!($slope)] f32))?,)*
            $($(#[$doc])* $curve,)*
        }

        #[doc(hidden)]
        #[cfg(not(slim))]
        impl Activation {
            /// Every activation, with its default setting.
            pub const ALL: &[Self] = &[$(Self::$ramp $(($default))?,)* $(Self::$curve),*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$ramp { .. } => stringify!($ramp_name),)*
                    $(Self::$curve => stringify!($name),)*
                }
            }

            pub const fn form(self) -> Form {
                match self {
                    $(Self::$ramp $(($slope))? => $form,)*
                    $(Self::$curve => Form::Curve(Curve::$curve),)*
                }
            }

            /// The lowest and highest result, for the activations that only clamp.
            pub const fn bounds(self) -> Option<(f32, f32)> {
                if let Form::Clamp(low, high) = self.form() { Some((low, high)) } else { None }
            }
        }

        /// Defines a function that declares a layer of each activation.
        #[cfg(not(slim))]
        macro_rules! activation_layers {
            () => {
                $($(#[$ramp_doc])* pub const fn $ramp_name($($slope: f32)?) -> Layer {
                    Layer::new(Op::Activation(Activation::$ramp $(($slope))?))
                })*
                $($(#[$doc])* pub const fn $name() -> Layer {
                    Layer::new(Op::Activation(Activation::$curve))
                })*
            };
        }
        #[cfg(not(slim))]
        pub(crate) use activation_layers;

        /// An activation with an f32 step of its own. The file stores only that step's number.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
        #[serde(untagged)]
        pub enum Curve {
            $($curve = $number,)*
        }

        kernels! { $($kernel = $bit: concat!("f32 ", stringify!($name)),)* }

        impl Curve {
            #[inline(always)]
            pub fn value<A: Arithmetic>(self, l: A, x: A::V) -> A::V {
                match self { $(Self::$curve => { let ($l, $x) = (l, x); $value })* }
            }

            /// The input's gradient, given the output's and the value on its [`side`](Self::side).
            #[inline(always)]
            #[cfg(not(slim))]
            pub fn gradient<A: Arithmetic>(self, l: A, at: A::V, dy: A::V) -> A::V {
                match self { $(Self::$curve => { let ($l, $at, $dy) = (l, at, dy); $gradient })* }
            }

            #[cfg(not(slim))]
            pub const fn side(self) -> Side {
                match self { $(Self::$curve => Side::$side,)* }
            }

            /// The inputs beyond which an int8 result no longer changes.
            #[cfg(not(slim))]
            pub const fn useful_range(self) -> (f32, f32) {
                match self { $(Self::$curve => $useful,)* }
            }

            pub const fn from_number(number: u32) -> Option<Self> {
                match number { $($number => Some(Self::$curve),)* _ => None }
            }

            #[inline(always)]
            pub const fn needs(&self, _: &Tensor, _: &Tensor) -> Needs {
                let needs = match self { $(Self::$curve => Needs::new(stringify!($name), Kernel::$kernel),)* };
                Needs { in_place: true, ..needs }
            }

            pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
                Leaky.check(input, output)
            }

            run! { <F>(self, call)
                $($kernel => call.float(|call, _| map(call, |x| Self::$curve.value(Single, x))),)*
            }
        }
    };
}

activations! {
    ramps {
        /// `max(x, 0)`.
        #[cfg(not(slim))]
        Relu: relu, Form::Clamp(0.0, f32::INFINITY);
        /// Clamps to `0..=6`.
        #[cfg(not(slim))]
        Relu6: relu6, Form::Clamp(0.0, 6.0);
        /// Clamps to `-1..=1`.
        #[cfg(not(slim))]
        Relu1: relu1, Form::Clamp(-1.0, 1.0);
        /// Multiplies negative values by a slope.
        #[cfg(not(slim))]
        LeakyRelu(slope = 0.1): leaky_relu, Form::Leaky(slope);
    }
    curves {
        /// The hyperbolic tangent.
        Tanh: tanh, step 13, kernel FloatTanh = 17, useful (-3.5, 3.5),
            value |l, x| l.tanh(x),
            gradient Output |y, dy| dy * (l.splat(1.0) - y * y);
        /// `1 / (1 + exp(-x))`.
        Sigmoid: sigmoid, step 14, kernel FloatSigmoid = 18, useful (-7.0, 7.0),
            value |l, x| l.splat(1.0) / (l.exp(l.zero() - x) + l.splat(1.0)),
            gradient Output |y, dy| dy * y * (l.splat(1.0) - y);
        /// `x * relu6(x + 3) / 6`.
        HardSwish: hard_swish, step 18, kernel FloatHardSwish = 20, useful (-3.0, f32::INFINITY),
            value |l, x| x * l.clamp(x + l.splat(3.0), 0.0, 6.0) / l.splat(6.0),
            gradient Input |x, dy| {
                let within = l.only_above(x, l.splat(-3.0), x / l.splat(3.0) + l.splat(0.5));
                dy * l.above(x, l.splat(3.0), l.splat(1.0), within)
            };
    }
}

#[cfg(not(slim))]
pub const fn layer(input: Shape, _: Activation) -> Result<Signature, Cause> {
    Ok(Signature::new(input))
}

/// The f32 step of every activation that is not a curve. Its head has the slope and the bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leaky;

impl Leaky {
    #[inline(always)]
    pub const fn needs(&self, _: &Tensor, _: &Tensor) -> Needs {
        Needs { in_place: true, ..Needs::new("relu", Kernel::FloatArithmetic) }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        input.is_float() && output.is_float() && input.shape.equals(output.shape)
    }

    run! { <F>(self, call) FloatArithmetic => call.float(leak) }
}

#[inline(never)]
fn leak(call: &mut Call, head: &FloatHead) {
    map(call, |x: f32| if x < 0.0 { x * head.factor } else { x });
}

#[cfg(test)]
#[test]
fn each_curves_gradient_is_its_slope() {
    for activation in Activation::ALL {
        let Form::Curve(curve) = activation.form() else { continue };
        let value = |x: f64| curve.value(Double, x);
        for x in (-80..80).map(|tenths| f64::from(tenths) / 10.0 + 0.05) {
            let at = if curve.side() == Side::Input { x } else { value(x) };
            let slope = (value(x + 1e-6) - value(x - 1e-6)) / 2e-6;
            assert!(
                (curve.gradient(Double, at, 2.0) - 2.0 * slope).abs() < 1e-6,
                "{curve:?} at {x}"
            );
        }
    }
}
