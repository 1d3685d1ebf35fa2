//! Loads data for a model that exists, by the schema that the model brings.

use std::path::Path;

use motenet_core::meaning::Task;
use motenet_core::model::Shape;

use super::answers::Answers;
use super::array::sets::Set;
use super::files::content::Content;
use super::read::bind::Wanted;
use super::read::layout::{self, Entry};
use super::read::listing::Listing;
use super::read::{self, Found};
use super::samples::Part;
use super::table::Sheet;
use super::{
    Account, Kind, Origins, Samples, Schema, Targets, Values, is_bundled, line, mnist, pictures,
};
use crate::network::Interface;
use crate::{Error, Result};

/// Labelled samples in a model's terms.
pub struct Matched {
    pub samples: Samples,
    pub origins: Origins,
    /// Whether they are a split that the data brings with it.
    pub is_own_split: bool,
    pub account: Account,
}

/// The inputs in one file, which need no answers.
pub struct Inputs {
    /// Raw values, one input after another.
    pub values: Values,
    pub origins: Origins,
    /// What was done to a picture to make it an input.
    pub preparation: Vec<String>,
    pub account: Account,
}

/// Labelled samples to score a model on: the data's own test split if it has one, or else all.
pub fn load_for(path: &Path, interface: &Interface, input: Shape) -> Result<Matched> {
    labelled(path, interface, input, Part::Test)
}

/// Labelled samples to calibrate a model on: the data's own training split, or else all.
pub fn calibration_for(path: &Path, interface: &Interface, input: Shape) -> Result<Matched> {
    labelled(path, interface, input, Part::Train)
}

/// Reads a picture, a table's rows, a recording's windows or an array's rows as a model's inputs.
pub fn inputs_for(path: &Path, interface: &Interface, input: Shape) -> Result<Inputs> {
    let mut account = Account::default();
    let listing = match Content::of(path)? {
        Content::Array => Listing::Arrays(Set::alone(path)),
        _ => Listing::of(path, &[], &mut account)?,
    };
    let job = Job {
        schema: Schema::of_model(path, interface, input),
        interface,
        input,
        has_answers: false,
    };
    let Found { values, origins, preparation, .. } = job.read(listing, Part::Test, &mut account)?;
    Ok(Inputs { values, origins, preparation, account })
}

fn labelled(path: &Path, interface: &Interface, input: Shape, part: Part) -> Result<Matched> {
    let mut account = Account::default();
    let found = if is_bundled(path) {
        bundled(path, interface, input, part)?
    } else {
        let job = Job {
            schema: Schema::of_model(path, interface, input),
            interface,
            input,
            has_answers: true,
        };
        job.read(Listing::of(path, &interface.labels, &mut account)?, part, &mut account)?
    };
    let answers = found.answers.ok_or_else(|| {
        Error::in_file(path, "one picture is not a data set").fix("give it to `motenet predict`")
    })?;
    let samples =
        Samples { shape: input, values: found.values, targets: answers.matched(interface, path)? };
    Ok(Matched {
        samples,
        origins: found.origins,
        is_own_split: found.parts[0] == Some(part),
        account,
    })
}

struct Job<'a> {
    schema: Schema,
    interface: &'a Interface,
    input: Shape,
    has_answers: bool,
}

impl Job<'_> {
    fn read(mut self, mut listing: Listing, part: Part, account: &mut Account) -> Result<Found> {
        if let Some(entries) = listing.entries().filter(|_| self.has_answers) {
            if let Some(pattern) = &self.schema.names {
                layout::apply(pattern, entries, account)?;
            }
            if self.schema.label.is_empty() {
                layout::pass_over_untrained(entries, account);
            }
            if entries.iter().any(|entry| entry.part == Some(part)) {
                entries.retain(|entry| entry.part == Some(part));
            }
        }
        match listing {
            Listing::Arrays(set) => {
                read::arrays(set.read(Some(part), self.has_answers)?, self.input)
            }
            Listing::Pictures(entries) => {
                let mut found = read::pictures(&entries, self.input, &self.schema)?;
                found.values = pictures::in_model_range(found.values, self.input, self.interface);
                Ok(found)
            }
            Listing::Sheets(entries) => {
                // An imported model may not know that it reads recordings. Its windows lie end to end.
                if self.schema.kind == Some(Kind::Signal)
                    && entries[0].class.is_some()
                    && Sheet::open(&entries[0].path)?.columns.len() < self.input.values()
                {
                    self.schema.kind = Some(Kind::Recording);
                }
                self.sheets(entries, account)
            }
        }
    }

    fn sheets(&self, entries: Vec<Entry>, account: &mut Account) -> Result<Found> {
        let schema = &self.schema;
        let wanted = Wanted { answers: self.has_answers, model: Some(self.interface) };
        let tables = read::rows::read(entries, schema, wanted, account)?;
        if !schema.is_recording() {
            return read::rows::join(tables, schema, account);
        }
        let paces = read::recordings::paces(&tables, schema, account);
        let rows = read::rows::join(tables, schema, account)?;
        let recordings = read::recordings::find(&rows, &paces);
        read::recordings::windows(rows, &recordings, schema, account)
    }
}

fn bundled(name: &Path, interface: &Interface, input: Shape, part: Part) -> Result<Found> {
    let Samples { shape, values, targets } = match part {
        _ if name.as_os_str() == line::NAME => line::line(0).test,
        Part::Test => mnist::test(),
        Part::Train | Part::Validation => mnist::training(),
    };
    let origins = Origins::numbered(name, values.len() / shape.values());
    let (values, answers, task) = match targets {
        Targets::Quantities(y) => (values, Answers::numbers("y", y), Task::Regress),
        Targets::Classes(digits) => (
            pictures::in_model_range(values, shape, interface),
            Answers::numbers("digit", digits),
            Task::Classify,
        ),
    };
    if shape.values() != input.values() || task != interface.task {
        let what = if task == Task::Classify { "classes" } else { "a quantity" };
        return Err(Error::in_file(
            name,
            format!("it is {what} from {shape}, and not for this model of {input}"),
        )
        .fix("give the path of data like the model's own"));
    }
    Ok(Found {
        values,
        answers: Some(answers),
        origins,
        parts: vec![Some(part)],
        ..Found::new(input)
    })
}
