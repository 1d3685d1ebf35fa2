//! Separates writing from its paper, whatever their colours and the lighting.

use super::grid::{Area, Grid};

/// Ink must differ from its paper by this fraction of the paper's brightness.
const FAINTEST_INK: f32 = 0.06;

/// Whether marks are darker than what surrounds them.
pub fn is_dark_on_light(picture: &Grid) -> bool {
    const CELLS: usize = 16;
    let Grid { height, width, .. } = *picture;
    let middle = |cell: usize, side: usize| (2 * cell + 1) * side / (2 * CELLS);
    let coarse = Grid::new(CELLS, CELLS, |row, column| {
        picture.at(middle(row, height), middle(column, width))
    });
    let near = |cell: usize| cell.saturating_sub(CELLS / 3)..(cell + CELLS / 3 + 1).min(CELLS);
    let paper = Grid::new(CELLS, CELLS, |row, column| {
        let around = near(row).flat_map(|row| near(column).map(move |column| (row, column)));
        ranked(around.map(|(row, column)| coarse.at(row, column)).collect(), 0.5)
    });
    // Cubes let a little strong ink outweigh much faint shading.
    let skew = Grid::new(height, width, |row, column| {
        (picture.at(row, column) - paper.at(row * CELLS / height, column * CELLS / width)).powi(3)
    });
    skew.values.iter().sum::<f32>() < 0.0
}

/// The writing in a picture of dark ink, as 0 for paper to 1 for ink. `None` if there is none.
pub fn writing(picture: &Grid) -> Option<Grid> {
    let Grid { height, width, .. } = *picture;
    let paper = picture.closed((height.max(width) / 4).max(height.min(width) * 2 / 5).max(2));
    let mut ink = Grid::new(height, width, |row, column| {
        let paper = paper.at(row, column);
        (paper - picture.at(row, column)) / paper.max(0.2)
    });
    // Most places are paper, so the lower values show its grain.
    let [smooth, floor] = [0.1, 0.4].map(|fraction| ranked(ink.values.clone(), fraction));
    let shortest_stroke = height.max(width) as f32 / 10.0;
    let full = ranked(ink.values.clone(), 1.0 - shortest_stroke / ink.values.len() as f32) - floor;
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

/// The value that this fraction of all lie below.
fn ranked(mut values: Vec<f32>, fraction: f32) -> f32 {
    let rank = ((values.len() as f32 * fraction) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(rank, f32::total_cmp).1
}

/// The places of each patch of ink that is strong somewhere, out to its faint edge.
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
