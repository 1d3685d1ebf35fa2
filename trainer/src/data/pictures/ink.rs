//! Separates writing from its paper, whatever their colours and the lighting.

use super::grid::{Area, Grid};

/// Ink must differ from its paper by this fraction of the paper's brightness.
const FAINTEST_INK: f32 = 0.06;

/// The picture on a larger page, if it is cropped so tightly that its ink meets all four sides.
/// Paper is known by what surrounds the ink, and such a picture has too little.
pub fn with_margin(picture: &Grid) -> Option<Grid> {
    let Grid { height, width, .. } = *picture;
    let row = |row| Vec::from_iter((0..width).map(|column| picture.at(row, column)));
    let column = |column| Vec::from_iter((0..height).map(|row| picture.at(row, column)));
    let sides = [row(0), row(height - 1), column(0), column(width - 1)];
    let paper = quantile(sides.concat(), 0.5);
    let [darkest, brightest] = [0.01, 0.99].map(|share| quantile(picture.values.clone(), share));
    let contrast = brightest - darkest;
    let is_plain = (paper - darkest).min(brightest - paper) < 0.15 * contrast;
    let has_ink = |side: &Vec<f32>| side.iter().any(|value| (value - paper).abs() > contrast / 4.0);
    // A blank page's grain or shadow has no sharp edges.
    let is_sharp = || strongest(&picture.slopes(1 + picture.longer_side() / 40), 1.0) > 0.25;
    (is_plain && sides.iter().all(has_ink) && is_sharp()).then(|| {
        let margin = picture.longer_side() / 2;
        Grid::new(height + 2 * margin, width + 2 * margin, |row, column| {
            let (row, column) = (row.wrapping_sub(margin), column.wrapping_sub(margin));
            if row < height && column < width { picture.at(row, column) } else { paper }
        })
    })
}

/// Whether marks are darker than what surrounds them. Ink has the sharpest edges, and an edge's
/// brightness lies between the ink's and the paper's.
pub fn is_dark_on_light(picture: &Grid) -> bool {
    const STEPS: isize = 5;
    let slopes = picture.slopes(1 + picture.longer_side() / 320);
    let edges: Vec<_> = slopes.above(0.999 * strongest(&slopes, 1.0)).collect();
    let reach = picture.height.min(picture.width) as isize / 3;
    let near = |at: usize, side: usize| {
        (-STEPS..=STEPS)
            .map(move |step| at.saturating_add_signed(step * reach / STEPS).min(side - 1))
    };
    let above_paper = |&(row, column): &(usize, usize)| {
        let around = near(row, picture.height)
            .flat_map(|row| near(column, picture.width).map(move |column| picture.at(row, column)));
        picture.at(row, column) - quantile(around.collect(), 0.5)
    };
    edges.iter().step_by(edges.len().div_ceil(500).max(1)).map(above_paper).sum::<f32>() < 0.0
}

/// How much darker than its paper each place is, as a fraction.
///
/// The paper is estimated by a morphological closing. Its span is the smallest that leaves no sharp
/// edges, since a wider one would take a soft shadow for ink.
fn darkness(picture: &Grid) -> Grid {
    let side = picture.longer_side();
    let darker = |bright: &Grid, dark: &Grid| {
        Grid::new(picture.height, picture.width, |row, column| {
            (bright.at(row, column) - dark.at(row, column)) / bright.at(row, column).max(0.2)
        })
    };
    let widest = picture.closed((side / 4).max(picture.height.min(picture.width) * 2 / 5).max(2));
    for span in [side / 30, side / 12].into_iter().filter(|&span| span >= 8) {
        let paper = picture.closed(span);
        let (ink, left) = (darker(&paper, picture), darker(&widest, &paper));
        if strongest(&left.slopes(span / 4), 0.1) < 0.25 * strongest(&ink, 0.1) {
            return ink;
        }
    }
    darker(&widest, picture)
}

/// The writing in a picture of dark ink, as 0 for paper to 1 for ink. `None` if there is none.
pub fn writing(picture: &Grid) -> Option<Grid> {
    let Grid { height, width, .. } = *picture;
    let mut ink = darkness(picture);
    // Most places are paper, so the lower values show its grain.
    let [smooth, floor] = [0.1, 0.4].map(|fraction| quantile(ink.values.clone(), fraction));
    let full = strongest(&ink, 0.1) - floor;
    if full < FAINTEST_INK.max(5.0 * (floor - smooth)) {
        return None;
    }
    ink.values.iter_mut().for_each(|value| *value = ((*value - floor) / full).min(1.0));
    let mut writing = Grid::new(height, width, |_, _| 0.0);
    for (row, column) in character(marks(&ink))? {
        writing.values[row * width + column] = ink.at(row, column);
    }
    Some(writing)
}

/// A robust maximum: the value that `length` times the grid's longer side of its values reach.
fn strongest(grid: &Grid, length: f32) -> f32 {
    let places = length * grid.longer_side() as f32;
    quantile(grid.values.clone(), 1.0 - places / grid.values.len() as f32)
}

fn quantile(mut values: Vec<f32>, fraction: f32) -> f32 {
    let rank = ((values.len() as f32 * fraction) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(rank, f32::total_cmp).1
}

/// The connected patches of ink, by hysteresis: each is strong somewhere, and has a faint edge.
fn marks(ink: &Grid) -> Vec<Vec<(usize, usize)>> {
    const STRONG: f32 = 0.55;
    const FAINT: f32 = 0.3;
    let mut left = ink.clone();
    let mut take = |(row, column): &(usize, usize)| {
        left.at(*row, *column) > FAINT
            && std::mem::take(&mut left.values[row * ink.width + column]) > 0.0
    };
    let mut marks = Vec::new();
    for start in ink.above(STRONG) {
        let mut mark = Vec::from_iter(Some(start).filter(&mut take));
        let mut next = 0;
        while let Some(&(row, column)) = mark.get(next) {
            let near = |at: usize| at.saturating_sub(1)..=at + 1;
            let around = near(row).flat_map(|row| near(column).map(move |column| (row, column)));
            mark.extend(around.filter(&mut take));
            next += 1;
        }
        marks.extend(Some(mark).filter(|mark| !mark.is_empty()));
    }
    marks
}

/// The largest mark and those close enough to be strokes of the same character. Specks are not.
fn character(mut marks: Vec<Vec<(usize, usize)>>) -> Option<Vec<(usize, usize)>> {
    marks.sort_by_key(Vec::len);
    let mut places = marks.pop()?;
    let mut area = Area::around(places.iter().copied())?;
    let smallest = places.len() / 25;
    for mark in marks.into_iter().rev().take_while(|mark| mark.len() > smallest) {
        let own = Area::around(mark.iter().copied())?;
        let joined = area.joined(&own);
        let gap = (joined.rows.len().saturating_sub(area.rows.len() + own.rows.len()))
            .max(joined.columns.len().saturating_sub(area.columns.len() + own.columns.len()));
        if gap <= area.longer_side() / 3 {
            area = joined;
            places.extend(mark);
        }
    }
    Some(places)
}
