//! Takes a table's rows as samples: for a new model, or with columns matched to an existing one.

use motenet_core::meaning::Task;

use super::columns::LABELS;
use super::{Kind, Sheet};
use crate::data::{DataOptions, Found, Values, names};
use crate::network::Interface;
use crate::{Error, Result};

impl Sheet {
    /// Every row, for a new model.
    pub fn for_training(mut self, options: &DataOptions) -> Result<Found> {
        let ignored = Vec::from_iter(options.ignore.iter().filter_map(|name| self.find(name)));
        let label = match &options.label {
            Some(name) => self.require(name)?,
            None => self.likely_label(&self.all_but(&ignored)).ok_or_else(|| self.no_label())?,
        };
        if options.window.is_some() {
            self.find_clock();
        }
        let mut inputs = self.choose_inputs(Some(label), options)?;
        self.sort_numbered(&mut inputs);
        let found = self.samples(&inputs, label, options.task.map(Task::from))?;
        Ok(Found { details: self.details(&inputs, Some(label)), ..found })
    }

    /// Every row's inputs and answer, for a model that takes `width` values from a row.
    pub fn for_model(mut self, interface: &Interface, width: usize) -> Result<Found> {
        let inputs = self.match_inputs(interface, width)?;
        let label = self.answers_among(interface, &self.all_but(&inputs))?;
        if interface.task == Task::Classify {
            // A few rows may not show that `NA` is one code among others.
            self.columns[label].seen.extend(interface.labels.iter().cloned());
        }
        self.samples(&inputs, label, Some(interface.task))
    }

    /// Every row's inputs, for a model that takes `width` values from a row.
    pub fn inputs_for(mut self, interface: &Interface, width: usize) -> Result<Values> {
        let inputs = self.match_inputs(interface, width)?;
        Ok(self.read(&inputs, None)?.values)
    }

    /// The model's columns: by name where both have names, and otherwise in order.
    fn match_inputs(&self, interface: &Interface, width: usize) -> Result<Vec<usize>> {
        if self.has_header && interface.columns.len() == width {
            return interface.columns.iter().map(|name| self.require(name)).collect();
        }
        let of_kind = |kinds: &[Kind]| -> Vec<usize> {
            (0..self.columns.len()).filter(|&at| kinds.contains(&self.columns[at].kind)).collect()
        };
        let mut inputs = of_kind(&[Kind::Numbers]);
        if inputs.len() < width {
            inputs = of_kind(&[Kind::Numbers, Kind::Id]);
        }
        let found = inputs.len();
        let has_words = !of_kind(&[Kind::Words]).is_empty();
        if found == width + 1 && !has_words || inputs.iter().any(|&at| self.is_named_label(at)) {
            let label = self.match_label(interface, &inputs);
            inputs.retain(|&at| Some(at) != label);
        }
        if inputs.len() != width {
            let cause = format!("it has {found} columns of numbers, but the model takes {width}");
            let fix = match &interface.columns[..] {
                [] => "give each row one whole input, and at most a label beside it".into(),
                columns => format!("add a header that names them: {}", names::listed(columns)),
            };
            return Err(Error::in_file(&self.path, cause).fix(fix));
        }
        self.sort_numbered(&mut inputs);
        Ok(inputs)
    }

    /// The column to score against: the one that the model was trained on, if it knows its name.
    /// A wrong guess would silently give a wrong score, so two equally likely columns are an error.
    fn answers_among(&self, interface: &Interface, others: &[usize]) -> Result<usize> {
        let is_named = |&at: &usize| self.is_named_label(at);
        let quantity = match (interface.task, &interface.labels[..]) {
            (Task::Regress, [quantity]) if !interface.columns.is_empty() => Some(quantity),
            _ => None,
        };
        if let Some(name) = interface.label_column.as_ref().or(quantity).filter(|_| self.has_header)
        {
            let named = others.iter().copied().find(is_named);
            return self.require(name).or_else(|error| named.ok_or(error));
        }
        // A column with a stray class still counts, so that the stray is reported.
        let classes = names::Index::new(&interface.labels);
        let holds_classes = |&at: &usize| {
            let seen = &self.columns[at].seen;
            2 * seen.iter().filter(|cell| classes.find(cell).is_some()).count() > seen.len()
        };
        let mut likely: Vec<usize> = others.iter().copied().filter(holds_classes).collect();
        let is_no_id = |at: &usize| {
            let column = &self.columns[*at];
            column.kind != Kind::Id || names::has_word(&column.name, &LABELS)
        };
        for is_likelier in [&is_named as &dyn Fn(&usize) -> bool, &is_no_id] {
            if likely.iter().any(is_likelier) {
                likely.retain(is_likelier);
            }
        }
        match likely[..] {
            [] => self.match_label(interface, others).ok_or_else(|| self.no_label()),
            [only] => Ok(only),
            _ => {
                let listed = names::listed(likely.iter().map(|&at| &self.columns[at].name));
                let cause = format!("several columns could hold the model's classes: {listed}");
                Err(Error::in_file(&self.path, cause).fix("name the right one `label`"))
            }
        }
    }

    /// The likeliest of `candidates` to hold the model's answers: the one with its quantity's
    /// name, or with its classes.
    fn match_label(&self, interface: &Interface, candidates: &[usize]) -> Option<usize> {
        let labels = &interface.labels;
        let fitting: Vec<usize> = match interface.task {
            Task::Regress => labels.iter().filter_map(|name| self.find(name)).collect(),
            Task::Classify => {
                let classes = names::Index::new(labels);
                let is_known = |cell: &String| classes.find(cell).is_some();
                let fits = |&at: &usize| {
                    let seen = &self.columns[at].seen;
                    !seen.is_empty() && seen.iter().all(is_known)
                };
                candidates.iter().copied().filter(fits).collect()
            }
        };
        let named = candidates.iter().find(|&&at| self.is_named_label(at));
        match (&fitting[..], named) {
            (&[only], _) => Some(only),
            (_, Some(&named)) => Some(named),
            _ => self.likely_label(candidates),
        }
    }

    fn no_label(&self) -> Error {
        Error::in_file(&self.path, "no column holds the answers")
            .fix("add a column named `label`, with each row's class or quantity")
    }
}
