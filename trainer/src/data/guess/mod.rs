//! Fills in a schema's open keys, and says what it chose.
//!
//! Paths and first rows settle what to read. The files are then read once, by the same steps as
//! for a model that exists, and the values settle the rest.

mod columns;
mod label;
mod paths;
mod pictures;
mod recordings;
mod roles;
pub mod shape;
mod values;

use super::account::Account;
use super::answers::Answers;
use super::read::bind::Wanted;
use super::read::layout::{self, Entry};
use super::read::listing::Listing;
use super::read::{self, Found};
use super::samples::Part;
use super::table::Sheet;
use super::{Goal, Kind, Schema, Split};
use crate::{Error, Result};

/// Samples, and the names of a signal's channels if its columns give them.
pub struct Guessed {
    pub found: Found,
    pub stems: Vec<String>,
    /// Whether every input is plain numbers, and so can be told from a count or a clock.
    pub is_plain: bool,
}

/// Completes `schema`, and reads its data.
pub fn complete(schema: &mut Schema, account: &mut Account) -> Result<Guessed> {
    let given = schema.clone();
    let listing = Listing::of(&schema.path, &[], account)?;
    let mut hints = shape::Hints::default();
    let (mut found, form) = match listing {
        Listing::Sheets(entries) => (sheets(entries, schema, &mut hints, account)?, Form::Sheets),
        Listing::Pictures(mut entries) => {
            paths::choose(&mut entries, false, schema, account)?;
            (pictures::read(&entries, schema, account)?, Form::Pictures)
        }
        Listing::Arrays(set) => {
            let arrays = set.read(None, true)?;
            let shape = shape::of_array(&arrays[0], schema, account)?;
            (read::arrays(arrays, shape)?, Form::Arrays)
        }
    };
    if form != Form::Pictures {
        shape::recognise_handwriting(&found, schema, given.kind.is_none());
    }
    schema.task = schema.task.or(found.answers.as_ref().map(|all| all.likely_task().into()));
    let was_cut = schema.group.clone().filter(|_| schema.is_recording());
    values::split(&mut found, &given, schema, account);
    if let Some(column) = was_cut.filter(|_| schema.group.is_none()) {
        // The recordings were cut at groups that are of no use, and the recipe will not cut them so.
        let ignore = [&given.ignore[..], &[column]].concat();
        *schema = Schema { ignore, split: Some(Split::Random), ..given };
        account.keep_only_last();
        return complete(schema, account);
    }
    refuse_idle_keys(&given, schema, form, &found.parts, account)?;
    let has_stems = hints.stems.len() == found.shape.channels && found.shape.channels > 1;
    Ok(Guessed {
        found,
        stems: if has_stems { hints.stems } else { Vec::new() },
        is_plain: hints.are_plain,
    })
}

fn sheets(
    mut entries: Vec<Entry>,
    schema: &mut Schema,
    hints: &mut shape::Hints,
    account: &mut Account,
) -> Result<Found> {
    paths::pick_sensor(&mut entries, schema, account)?;
    *hints = columns::choose(&entries, schema, account)?;
    if let Some(label) = schema.label.first() {
        let has_label = |entry: &Entry| {
            Sheet::open(&entry.path).map_or(true, |sheet| sheet.find(label).is_some())
        };
        layout::keep(&mut entries, "passed over, as test data with no labels", account, |entry| {
            entry.part != Some(Part::Test) || has_label(entry)
        });
    }
    paths::choose(&mut entries, !schema.label.is_empty(), schema, account)?;
    let tables = read::rows::read(entries, schema, Wanted { answers: true, model: None }, account)?;

    if schema.task.is_none() {
        let mut answers = None;
        for table in &tables {
            Answers::append_to(&mut answers, table.rows.answers.clone())
                .map_err(Error::at(&table.entry.path))?;
        }
        schema.task = answers.map(|all| all.likely_task().into());
    }
    values::words(&tables, schema, account);
    values::missing(&tables, schema, account);
    if schema.is_recording() {
        recordings::rate(&tables, schema, account);
        let paces = read::recordings::paces(&tables, schema, account);
        let rows = read::rows::join(tables, schema, account)?;
        let found = read::recordings::find(&rows, &paces);
        recordings::window(&rows, &found, schema, account);
        return read::recordings::windows(rows, &found, schema, account);
    }
    let mut found = read::rows::join(tables, schema, account)?;
    found.shape = shape::of_rows(&found.values, found.shape.values(), hints, schema, account)?;
    if schema.kind == Some(Kind::Table) {
        values::logarithms(&found, schema, account);
    }
    Ok(found)
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Bundled,
    Sheets,
    Pictures,
    Arrays,
}

/// Refuses any key for the bundled data, which needs none.
pub fn refuse_keys(given: &Schema, account: &mut Account) -> Result<()> {
    let task =
        if given.path.as_os_str() == "mnist" { Goal::Classification } else { Goal::Regression };
    let fixed = Schema { task: Some(task), ..Schema::default() };
    refuse_idle_keys(
        given,
        &fixed,
        Form::Bundled,
        &[Some(Part::Test), Some(Part::Validation)],
        account,
    )
}

fn refuse_idle_keys(
    given: &Schema,
    used: &Schema,
    form: Form,
    parts: &[Option<Part>],
    account: &mut Account,
) -> Result<()> {
    const COLUMNS: &str = "columns of tables and logs";
    const RECORDINGS: &str = "recordings";
    const PICTURES: &str = "picture files";
    const UNSPLIT: &str = "data that does not bring that split";
    let (sheets, pictures, windows) =
        (form == Form::Sheets, form == Form::Pictures, used.is_recording());
    let is_row = windows || used.kind == Some(Kind::Table);
    let has_log = given.log.as_ref().is_some_and(|names| !names.is_empty());
    let keys = [
        ("kind", given.kind.is_some() && given.kind != used.kind, "data that can be of that kind"),
        ("task", given.task.is_some() && given.task != used.task, "your own data"),
        (
            "label",
            !given.label.is_empty() && (!sheets || used.label.is_empty()),
            "a column that every file has",
        ),
        ("columns", !given.columns.is_empty() && !sheets, COLUMNS),
        ("ignore", !given.ignore.is_empty() && !sheets, COLUMNS),
        ("keep", !given.keep.is_empty() && !sheets, COLUMNS),
        ("words", !given.words.is_empty() && !sheets, COLUMNS),
        ("missing", given.missing.is_some() && !sheets, COLUMNS),
        ("group", given.group.is_some() && !sheets, COLUMNS),
        ("clock", given.clock.is_some() && !sheets, COLUMNS),
        ("log", has_log && !(sheets && is_row), COLUMNS),
        (
            "shape",
            given.shape.is_some() && (windows || !sheets && form != Form::Arrays),
            "rows of tables and arrays",
        ),
        (
            "names",
            given.names.is_some() && !sheets && !pictures,
            "folders of pictures, tables or recordings",
        ),
        (
            "rate",
            given.rate.is_some() && !windows && used.kind != Some(Kind::Signal),
            "recordings and signals",
        ),
        (
            "window",
            given.window.is_some_and(|window| window > 1 || !sheets) && !windows,
            RECORDINGS,
        ),
        ("stride", given.stride.is_some() && !windows, RECORDINGS),
        ("pad", given.pad.is_some() && !windows, RECORDINGS),
        ("size", given.size.is_some() && !pictures, PICTURES),
        ("colour", given.colour.is_some() && !pictures, PICTURES),
        ("ground", given.ground.is_some() && !pictures, PICTURES),
        ("bits", given.bits.is_some() && !pictures, PICTURES),
        ("split", given.split.is_some() && form == Form::Bundled, "your own data"),
        (
            "split",
            given.split == Some(Split::Time) && used.split != given.split,
            "data without groups",
        ),
        ("test", given.test.is_some() && parts.contains(&Some(Part::Test)), UNSPLIT),
        (
            "validation",
            given.validation.is_some() && parts.contains(&Some(Part::Validation)),
            UNSPLIT,
        ),
    ];
    keys.into_iter().filter(|&(_, is_idle, _)| is_idle).try_for_each(|(key, _, purpose)| {
        let cause = format!("`{key}` has no effect here: it is for {purpose}");
        account.ask(
            Error::in_file(&given.path, cause)
                .fix(format!("leave out `--{key}`, or that key of [data]")),
        )
    })
}
