//! Finds a schema's columns in one table: by name where both have names, and otherwise in order.

use motenet_core::meaning::Task;
use motenet_core::model::Shape;

use crate::data::table::{Binding, Holds, LABELS, Series, Sheet, is_made_up, names_the_label};
use crate::data::{Kind, Missing, Schema, names};
use crate::network::Interface;
use crate::{Error, Result};

/// What is asked of a table, beside its inputs.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// Whether a column must give the answers.
    pub answers: bool,
    /// The model, if it exists already.
    pub model: Option<&'a Interface>,
}

pub fn bind(sheet: &Sheet, schema: &Schema, wanted: Wanted) -> Result<Binding> {
    let classes = wanted.model.map_or(&[][..], |model| &model.labels);
    let inputs = match wanted.model {
        Some(model) => inputs(sheet, schema, model)?,
        None => {
            let all = schema.columns.iter().map(|name| sheet.require(name)).collect::<Result<_>>();
            all.map_err(|error| {
                error.fix("every file needs the same inputs: list those that all have in `columns`")
            })?
        }
    };
    let is_words = |index: usize| {
        schema.columns.get(index).is_some_and(|name| schema.words.contains_key(name))
    };
    let of_sort = |words| {
        (0..inputs.len()).filter(|&at| is_words(at) == words).map(|at| inputs[at]).collect()
    };
    let group = match &schema.group {
        Some(name) if wanted.model.is_none() => Some(sheet.require(name)?),
        name => name.as_ref().and_then(|name| sheet.find(name)).filter(|at| !inputs.contains(at)),
    };
    let others = sheet.all_but(&inputs);
    let labels = match wanted.model {
        _ if !wanted.answers => Vec::new(),
        Some(_) => answers(sheet, schema, classes, &others)?,
        None => schema.label.iter().map(|name| sheet.require(name)).collect::<Result<_>>()?,
    };
    for (name, unit) in &schema.units {
        let own = sheet.find(name).and_then(|at| sheet.columns[at].unit.as_ref());
        if let Some(own) = own.filter(|&own| own != unit) {
            let [name, own, unit] = [name, own, unit].map(|text| names::shown(text));
            let cause = format!("`{name}` is in {own}, and in the training data it is in {unit}");
            return Err(Error::in_file(&sheet.path, cause).fix(format!("convert it to {unit}")));
        }
    }
    let spare = Vec::from_iter(others.into_iter().filter(|at| !labels.contains(at)));
    let clock = match schema
        .clock
        .as_ref()
        .and_then(|name| sheet.find(name))
        .filter(|at| spare.contains(at) || wanted.model.is_none())
    {
        None if schema.is_recording() => clock(sheet, &spare, true),
        named => named,
    };
    Ok(Binding {
        numbers: of_sort(false),
        words: of_sort(true),
        labels,
        task: schema.task.map(Task::from),
        group,
        clock,
        has_na: schema.words.values().flatten().chain(classes).any(|word| word == "NA"),
        refuses_gaps: schema.missing == Some(Missing::Refuse),
    })
}

/// The finest clock among some columns. Among readings, a first column that keeps rising is one,
/// whatever its name.
pub fn clock(sheet: &Sheet, among: &[usize], are_readings: bool) -> Option<usize> {
    let clocks = among.iter().copied().filter(|&at| sheet.columns[at].holds == Holds::Time);
    let ramp = among.first().copied().filter(|&at| at == 0 && sheet.columns[0].is_ramp);
    // A time of day starts again each midnight, so a table's order is better told by its date.
    let rank =
        |&at: &usize| (are_readings || sheet.columns[at].is_dated(), sheet.columns[at].seen.len());
    clocks.rev().max_by_key(rank).or(ramp.filter(|_| are_readings))
}

/// A model's inputs.
fn inputs(sheet: &Sheet, schema: &Schema, model: &Interface) -> Result<Vec<usize>> {
    let Schema { columns, label, .. } = schema;
    let shape = schema.sample_shape().unwrap_or(Shape::vector(1));
    let width = match schema.kind {
        Some(Kind::Table | Kind::Recording) if !columns.is_empty() => columns.len(),
        Some(Kind::Recording) => shape.channels,
        _ => shape.values(),
    };
    let has_names = !columns.iter().all(|name| is_made_up(name));
    // Without a header, a file must be as wide as the training file to be read as that was.
    let last = columns.iter().chain(label).filter_map(|name| names::numbered(name).1).max();
    let surplus = last.and_then(|last| sheet.columns.get(last as usize..));
    let is_alike = surplus.is_some_and(|all| all.iter().all(|one| one.holds != Holds::Numbers));
    let by_name =
        columns.len() == width && if sheet.has_header { has_names } else { !has_names && is_alike };
    let inputs = if by_name {
        columns.iter().map(|name| sheet.require(name)).collect::<Result<_>>()?
    } else {
        in_order(sheet, schema, &model.labels, width)?
    };
    let is_spare = !sheet.has_header && sheet.columns.len() > width && inputs[0] == 0;
    // A sweep's own setting counts up too, but stays in its range for long.
    let is_in_range = |&number: &f64| {
        model.input_scaling.first().is_some_and(|one| !one.clips(model.treatment(0), number as f32))
    };
    let counts = sheet.numbers(0);
    let is_swept = !has_names && counts.len() >= 10 && counts.iter().all(is_in_range);
    let steps = Vec::from_iter(counts.windows(2).map(|pair| pair[1] - pair[0]));
    let counts_rows = match steps[..] {
        [] => model.task == Task::Regress && [0.0, 1.0].contains(&counts[0]),
        [step] => step == 1.0,
        [first, ..] => steps.iter().all(|step| (step / first - 1.0).abs() < 0.01) && first > 0.0,
    };
    if is_spare && counts_rows && !is_swept {
        let cause = "it has no header, and its first column may be row numbers or an input";
        return Err(Error::in_file(&sheet.path, cause).fix(add_a_header(schema)));
    }
    Ok(inputs)
}

/// The columns that are left once clocks, ids and the answers are set aside.
fn in_order(
    sheet: &Sheet,
    schema: &Schema,
    classes: &[String],
    width: usize,
) -> Result<Vec<usize>> {
    let all = sheet.all_but(&[]);
    // Named channels may have stood in blocks or in turns.
    if !sheet.has_header
        && schema.kind == Some(Kind::Signal)
        && !schema.columns.is_empty()
        && !schema.label.is_empty()
    {
        let cause = "it has no header to tell its channels apart";
        return Err(Error::in_file(&sheet.path, cause).fix("add the training file's header"));
    }
    if all.len() == width && !sheet.has_header {
        return Ok(all);
    }
    let is_classes = schema.task.map(Task::from) == Some(Task::Classify);
    let fits = |at: usize| is_classes && holds_classes(sheet, at, classes);
    // A made-up name is only a place, where this file may have something else.
    let named = schema.label.iter().filter_map(|name| sheet.find(name));
    let named = named.filter(|&at| sheet.has_header || !is_classes || fits(at));
    let is_label = |at: usize| names_the_label(&sheet.columns[at].name);
    let known = Vec::from_iter(named.chain(all.iter().copied().filter(|&at| is_label(at))));
    let holding = |sorts: &[Holds]| {
        let fits = |&at: &usize| sorts.contains(&sheet.columns[at].holds);
        Vec::from_iter(sheet.all_but(&known).into_iter().filter(fits))
    };
    let words = if schema.words.is_empty() { Holds::Numbers } else { Holds::Words };
    let mut inputs = holding(&[Holds::Numbers, words]);
    if inputs.len() < width {
        inputs = holding(&[Holds::Numbers, words, Holds::Steps, Holds::Nothing]);
    }
    if schema.is_recording() && inputs.len() > width && inputs[0] == 0 && sheet.columns[0].is_ramp {
        inputs.remove(0);
    }
    let found = inputs.len();
    if sheet.has_header && schema.kind != Some(Kind::Table) {
        let series = Series::among(sheet, &inputs, &schema.columns);
        inputs =
            series.map(|series| series.columns).filter(|all| all.len() == width).unwrap_or(inputs);
    }
    let has_label =
        !known.is_empty() || schema.words.is_empty() && !holding(&[Holds::Words]).is_empty();
    let answers = if is_classes { 1 } else { schema.label.len().max(1) };
    if inputs.len() == width + answers && !has_label {
        let [first, last] = [inputs[0], inputs[inputs.len() - 1]];
        // A picture's last pixel is a corner that seldom changes.
        let is_corner =
            sheet.columns[last].seen.len() < sheet.columns[first].seen.len() && width >= 64;
        let is_first = fits(first) && (!fits(last) || is_corner);
        if is_first {
            inputs.remove(0);
        } else if !is_classes
            || classes.is_empty()
            || holds_numbered_classes(sheet, last)
            || fits(last)
        {
            inputs.truncate(width);
        }
    }
    if inputs.len() != width {
        let cause = format!("it has {found} columns of inputs, but the model takes {width}");
        return Err(Error::in_file(&sheet.path, cause).fix(add_a_header(schema)));
    }
    Ok(inputs)
}

fn add_a_header(schema: &Schema) -> String {
    if schema.columns.iter().all(|name| is_made_up(name)) {
        return "give each row one whole input, and at most its label beside it".into();
    }
    format!("add a header that names them: {}", names::listed(&schema.columns))
}

/// Classes may be given by their places among the model's.
fn holds_numbered_classes(sheet: &Sheet, at: usize) -> bool {
    sheet.columns[at].seen.iter().all(|cell| cell.parse::<u16>().is_ok())
}

/// A column with a stray class still counts, so that the stray is reported.
fn holds_classes(sheet: &Sheet, at: usize, classes: &[String]) -> bool {
    let (index, seen) = (names::Index::new(classes), &sheet.columns[at].seen);
    2 * seen.iter().filter(|cell| index.find(cell).is_some()).count() > seen.len()
}

/// The columns to score against. A wrong one would silently give a wrong score, so two equally
/// likely columns are an error.
fn answers(
    sheet: &Sheet,
    schema: &Schema,
    classes: &[String],
    others: &[usize],
) -> Result<Vec<usize>> {
    let is_named = |&at: &usize| names_the_label(&sheet.columns[at].name);
    let own = schema.label.iter().map(|name| sheet.require(name)).collect::<Result<Vec<_>>>();
    let has_names = !schema.label.iter().all(|name| is_made_up(name)) && !schema.columns.is_empty();
    match own {
        Ok(own) if !own.is_empty() && own.iter().all(|at| others.contains(at)) => return Ok(own),
        Err(error) if sheet.has_header && has_names => {
            let named = others.iter().copied().find(is_named).filter(|_| schema.label.len() == 1);
            return named.map(|at| vec![at]).ok_or(error);
        }
        _ => {}
    }
    let is_classes = schema.task.map(Task::from) == Some(Task::Classify);
    let fits = |&at: &usize| is_classes && holds_classes(sheet, at, classes);
    let mut likely = Vec::from_iter(others.iter().copied().filter(fits));
    let is_no_id = |&at: &usize| {
        let column = &sheet.columns[at];
        matches!(column.holds, Holds::Numbers | Holds::Words)
            || names::has_word(&column.name, &LABELS)
    };
    for is_likelier in [&is_named as &dyn Fn(&usize) -> bool, &is_no_id] {
        if likely.iter().any(is_likelier) {
            likely.retain(is_likelier);
        }
    }
    let usable = Vec::from_iter(others.iter().copied().filter(is_no_id));
    let count = if is_classes { 1 } else { schema.label.len().max(1) };
    match likely[..] {
        [_] => Ok(likely),
        [] if let Some(named) = others.iter().copied().find(is_named) => Ok(vec![named]),
        [] if count > 1 && has_names => {
            let fix = format!("add a header that names them: {}", names::listed(&schema.label));
            Err(Error::in_file(&sheet.path, "it does not say which column is which answer")
                .fix(fix))
        }
        [] if usable.len() >= count => Ok(usable[usable.len() - count..].into()),
        [] => Err(Error::in_file(&sheet.path, "no column holds the answers")
            .fix("add a column named `label`, with each row's class or quantity")),
        _ => {
            let listed = names::listed(likely.iter().map(|&at| &sheet.columns[at].name));
            let cause = format!("several columns could hold the model's classes: {listed}");
            Err(Error::in_file(&sheet.path, cause).fix("name the right one `label`"))
        }
    }
}
