//! Guesses the size, colour and depth that picture files are read at.

use motenet_core::model::Shape;

use super::shape;
use crate::data::account::Account;
use crate::data::pictures::{self, decode};
use crate::data::read::layout::Entry;
use crate::data::read::{self, Found};
use crate::data::{Ground, Kind, Schema, Values};
use crate::{Error, Result};

/// The longer side that pictures are reduced to, unless a size is given.
const USUAL_SIDE: usize = 32;

/// Reads pictures for a new model. They keep their colour if any has some.
pub fn read(entries: &[Entry], schema: &mut Schema, account: &mut Account) -> Result<Found> {
    if entries[0].class.is_none() {
        return Err(Error::in_file(&schema.path, "one picture is not a data set")
            .fix("give a folder that holds a folder of pictures for each class"));
    }
    let headers = entries
        .iter()
        .step_by(entries.len().div_ceil(100))
        .map(|entry| decode::header(&entry.path));
    let (sizes, depths): (Vec<_>, Vec<bool>) = headers.collect::<Result<_>>()?;
    let [height, width] = *schema.size.get_or_insert_with(|| usual_size(&sizes));
    let is_kind_open = schema.kind.is_none();
    let is_depth_open = schema.bits.is_none();
    schema.kind = schema.kind.filter(|&kind| kind == Kind::Handwriting).or(Some(Kind::Picture));
    schema.bits.get_or_insert(if depths.iter().all(|&is_deep| is_deep) { 16 } else { 8 });
    let is_grey = schema.colour == Some(false)
        || schema.colour.is_none() && schema.kind == Some(Kind::Handwriting);
    let shape = |is_grey| Shape::image(height, width, if is_grey { 1 } else { 3 });
    let mut found = read::pictures(entries, shape(is_grey), schema)?;

    // White shapes on nothing vanish on white.
    if schema.ground.is_none() && 10 * blanks(&found) > found.len() {
        let black = Schema { ground: Some(Ground::Black), ..schema.clone() };
        let on_black = read::pictures(entries, found.shape, &black)?;
        if 2 * blanks(&on_black) < blanks(&found) {
            (found, *schema) = (on_black, black);
            account.decide(
                "ground",
                "transparent parts are made black, since on white the pictures are blank",
            );
        }
    }
    let values = &found.values;
    if !is_grey
        && schema.colour.is_none()
        && (0..values.len()).all(|at| values.get(at) == values.get(at - at % 3))
    {
        found.values.keep_every(3);
        found.shape = shape(true);
    }
    schema.colour = Some(found.shape.channels == 3);
    let (darkest, brightest) = found.values.extent();
    if darkest == brightest {
        return Err(Error::in_file(
            &schema.path,
            format!("the pictures are blank: every pixel is {darkest}"),
        )
        .fix("check how they were saved"));
    }
    if is_depth_open && schema.bits == Some(16) {
        if brightest - darkest < pictures::DEEP_WHITE / 2.0 {
            account.decide(
                "bits",
                format!("pixels keep their 16 bits, since they span only {darkest} to {brightest}"),
            );
        } else {
            schema.bits = Some(8);
            found = read::pictures(entries, found.shape, schema)?;
        }
    }
    // Handwriting is prepared at full brightness, so only such pictures can be of that kind.
    if matches!(found.values, Values::Bytes(_)) && schema.bits == Some(8) && brightest > 128.0 {
        shape::recognise_handwriting(&found, schema, is_kind_open);
    }
    if is_kind_open && schema.kind == Some(Kind::Handwriting) {
        found = read::pictures(entries, found.shape, schema)?;
    }
    Ok(found)
}

/// How many pictures have next to no contrast.
fn blanks(found: &Found) -> usize {
    let Values::Bytes(pixels) = &found.values else { return 0 };
    let is_blank = |picture: &&[u8]| picture.iter().all(|pixel| pixel.abs_diff(picture[0]) < 12);
    pixels.chunks(found.shape.values()).filter(is_blank).count()
}

/// The median height and width, reduced if they are large.
fn usual_size(sizes: &[[usize; 2]]) -> [usize; 2] {
    let size = [0, 1].map(|axis| {
        let mut sides: Vec<usize> = sizes.iter().map(|size| size[axis]).collect();
        sides.sort_unstable();
        sides[sides.len() / 2]
    });
    let longer = size[0].max(size[1]).max(USUAL_SIDE);
    size.map(|side| (side * USUAL_SIDE).div_ceil(longer).max(2))
}
