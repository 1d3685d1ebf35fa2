//! The models that the built-in recipes train.

use super::{Format, Model, Shape, batch_norm, conv, dense, dropout, max_pool, relu};

const DIGIT: Shape = Shape::image(28, 28, 1);

/// A straight line.
pub const LINEAR: Model = Model::new(Shape::vector(1), &[dense(1)]).weights(Format::F32);

/// Softmax regression on MNIST.
pub const SOFTMAX: Model = Model::new(DIGIT, &[dense(10)]);

/// One hidden layer on MNIST.
pub const MLP: Model = Model::new(DIGIT, &[dense(500), relu(), dense(10)]);

/// Four hidden layers on MNIST.
#[rustfmt::skip]
pub const DEEP: Model = Model::new(DIGIT, &[
    dense(500), relu(),
    dense(500), relu(),
    dense(500), relu(),
    dense(500), relu(),
    dense(10),
]);

/// The classic convolutional network for MNIST, far too large for most chips.
#[rustfmt::skip]
pub const CNN: Model = Model::new(DIGIT, &[
    conv(32, 5).same(), relu(), max_pool(2),
    conv(64, 5).same(), relu(), max_pool(2),
    dense(1024), relu(), dropout(0.5),
    dense(10),
]);

/// A convolutional network for MNIST that fits the smallest chips.
#[rustfmt::skip]
pub const SMALL: Model = Model::new(DIGIT, &[
    conv(8, 5).stride(2), batch_norm(), relu(),
    conv(12, 3).stride(2), batch_norm(), relu(),
    conv(12, 3), batch_norm(), relu(),
    dense(10),
]);

/// The most accurate network for MNIST that we found for 8 KB of flash and 2 KB of RAM.
#[rustfmt::skip]
pub const NANO: Model = Model::new(DIGIT, &[
    conv(8, 5).stride(2), batch_norm(), relu(), max_pool(2),
    conv(16, 3), batch_norm(), relu(),
    conv(24, 2).stride(2), batch_norm(), relu(),
    dense(10),
]).weights(Format::Int4);

/// The same for 16 KB of flash and 4 KB of RAM.
#[rustfmt::skip]
pub const BEST: Model = Model::new(DIGIT, &[
    conv(16, 5).stride(2), batch_norm(), relu(),
    conv(24, 3), batch_norm(), relu(), max_pool(2),
    conv(32, 3).same(), batch_norm(), relu(),
    conv(24, 3), batch_norm(), relu(),
    dense(10),
]).weights(Format::Int4);
