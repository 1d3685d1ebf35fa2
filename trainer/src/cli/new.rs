//! `motenet new`: looks at the data and the board, and writes a recipe.

use std::path::{Path, PathBuf};

use motenet_core::meaning::{Source, Task};
use motenet_core::model::Shape;
use motenet_sim::{Board, Needs};
use serde_json::json;

use super::target::milliseconds;
use super::{Outcome, warn};
use crate::data::names::{counted, listed, shown};
use crate::data::{self, Dataset, Goal, Kind, Loaded, Missing, Samples, Schema, Split};
use crate::network::Interface;
use crate::recipe::Recipe;
use crate::suggest::{self, Suggestion};
use crate::table::grouped;
use crate::{Error, Failure, Result, files};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write, which must not exist yet
    #[arg(value_name = "RECIPE.toml")]
    recipe: PathBuf,
    /// A CSV or .npz file, or a folder of pictures, recordings or IDX files [default: mnist]
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// Keep the layers and settings of this built-in recipe or file
    #[arg(long, value_name = "RECIPE")]
    from: Option<String>,
    /// The board that the model must fit: a name from `motenet boards`, or a TOML file
    #[arg(long)]
    board: Option<String>,
    /// Allow one answer only this many milliseconds on that board
    #[arg(long, value_name = "N", value_parser = milliseconds, requires = "board")]
    ms: Option<f64>,
    #[command(flatten)]
    keys: Keys,
}

/// Each sets the key of the same name in the recipe's [data] table.
#[derive(clap::Args)]
#[group(requires = "data", multiple = true)]
#[command(next_help_heading = "To override a guess about the data")]
struct Keys {
    /// What one sample is
    #[arg(long)]
    kind: Option<Kind>,
    /// The column to predict, or several quantities as A,B
    #[arg(long, value_name = "COLUMN")]
    label: Vec<String>,
    /// Whether the labels are classes or quantities
    #[arg(long)]
    task: Option<Goal>,
    /// The input columns, in order
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
    /// A column to leave out; may be repeated
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// A column to use although it looks like an id or a timestamp; may be repeated
    #[arg(long, value_name = "COLUMN")]
    keep: Vec<String>,
    /// The columns whose logarithm the network sees; with no names, none
    #[arg(long, value_name = "A,B", value_delimiter = ',', num_args = 0..=1)]
    log: Option<Vec<String>>,
    /// What becomes of a row with a missing value
    #[arg(long)]
    missing: Option<Missing>,
    /// The sizes of one row: LENGTH,CHANNELS or HEIGHT,WIDTH,CHANNELS
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    shape: Option<Vec<usize>>,
    /// What file names say, without their extension, such as "{label}_{group}_*"
    #[arg(long, value_name = "PATTERN")]
    names: Option<String>,
    /// The column that names a person, machine or run, each of which lies in one split
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// The column that tells the time
    #[arg(long, value_name = "COLUMN")]
    clock: Option<String>,
    /// Readings a second
    #[arg(long, value_name = "HZ")]
    rate: Option<f32>,
    /// Readings in each window of a recording; it makes a table one long recording
    #[arg(long, value_name = "READINGS")]
    window: Option<usize>,
    /// Readings from one window to the next
    #[arg(long, value_name = "READINGS")]
    stride: Option<usize>,
    /// Which samples are held out
    #[arg(long)]
    split: Option<Split>,
}

impl Keys {
    fn schema(self, path: PathBuf) -> Schema {
        let Self {
            kind,
            label,
            task,
            columns,
            ignore,
            keep,
            log,
            missing,
            shape,
            names,
            group,
            clock,
            rate,
            window,
            stride,
            split,
        } = self;
        Schema {
            kind,
            label,
            task,
            columns,
            ignore,
            keep,
            log,
            missing,
            shape,
            names,
            group,
            clock,
            rate,
            window,
            stride,
            split,
            ..Schema::new(path)
        }
    }
}

pub fn run(args: Args) -> Result<Outcome> {
    let path = args.recipe;
    if path.symlink_metadata().is_ok() {
        return Err(Error::in_file(&path, "it exists already, and `new` overwrites nothing")
            .fix("choose another name, or delete the file"));
    }
    if path.extension().is_none() {
        let error = Error::in_file(&path, "a recipe's name needs an extension");
        return Err(error.fix(format!("call it {}.toml", path.display())).kind(Failure::Usage));
    }
    let board = args.board.as_deref().map(Board::find).transpose()?;
    let board = board.map(|board| Board { most_milliseconds: args.ms, ..board });
    let options = args.data.map(|data| args.keys.schema(data));
    let Suggestion { mut recipe, data, needs } = match &args.from {
        Some(name) => {
            let mut recipe = Recipe::load(name)?;
            recipe.data = options.unwrap_or(recipe.data);
            suggest::adapt(recipe, board.as_ref())?
        }
        None => {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            suggest::suggest(&name, &options.unwrap_or(Schema::new("mnist")), board.as_ref())?
        }
    };

    let mut found = describe(&data);
    data.account.warnings().for_each(warn);
    found.extend(needs.iter().flat_map(describe_needs));
    needs.iter().filter_map(|needs| needs.footprint.warning()).for_each(warn);
    let Dataset { train, interface, .. } = &data.dataset;
    recipe.data.path = seen_from(&path, recipe.data.path).map_err(Error::at(&path))?;
    files::create(
        &path,
        recipe
            .to_toml(
                train.shape,
                &Vec::from_iter(found.iter().cloned().chain(data.account.warnings())),
            )?
            .as_bytes(),
    )?;

    let path = path.display().to_string();
    let mut text = format!("{}\nwrote {path}; next: motenet run {path}", found.join("\n"));
    text.extend(args.board.as_ref().map(|board| format!(" --board {board}")));
    text.extend(args.ms.map(|ms| format!(" --ms {ms}")));
    let (footprint, speed) = needs.map(|needs| (needs.footprint, needs.speed)).unzip();
    let json = json!({
        "recipe": path,
        "task": Goal::from(interface.task),
        "shape": [train.shape.height, train.shape.width, train.shape.channels],
        "samples": splits(&data.dataset).map(Samples::len).sum::<usize>(),
        "kind": data.schema.kind,
        "label": (!data.schema.label.is_empty()).then(|| data.schema.label.join(",")),
        "labels": interface.labels,
        "columns": columns(interface, &data.schema),
        "left_out": data.schema.ignore,
        "rate": data.schema.rate,
        "split": data.split,
        "found": found,
        "board": args.board,
        "flash_bytes": footprint.map(|needs| needs.flash_bytes()),
        "ram_bytes": footprint.map(|needs| needs.ram_bytes()),
        "cycles": speed.as_ref().map(|speed| speed.cycles),
        "milliseconds": speed.as_ref().map(|speed| speed.milliseconds),
        "answer_milliseconds": speed.as_ref().map(|speed| speed.answer_milliseconds),
        "cpu_share": speed.and_then(|speed| speed.cpu_share),
    });
    Ok(Outcome::from_parts(text, json))
}

/// What any weights for the network would need at most.
fn describe_needs(Needs { board, footprint, speed }: &Needs) -> [String; 2] {
    let share = |part, all| format!("{} of {}", grouped(part), grouped(all));
    let flash = share(footprint.flash_bytes(), board.flash_bytes());
    let ram = share(footprint.ram_bytes(), board.ram_bytes());
    let load = speed.load().map(|load| format!(", and {load}")).unwrap_or_default();
    let caveats = String::from_iter(speed.caveats.iter().map(|caveat| format!("; {caveat}")));
    [
        format!(
            "fits {}: {}{flash} bytes of flash, and {ram} of RAM",
            board.name,
            footprint.hedge()
        ),
        format!("time: by estimate, up to {} ms an answer{load}{caveats}", speed.longest()),
    ]
}

/// The data's path as a recipe gives it: from the recipe's own folder.
fn seen_from(recipe: &Path, data: PathBuf) -> std::io::Result<PathBuf> {
    let folder = files::folder_of(recipe);
    if folder == Path::new(".") || data.is_absolute() || data::is_bundled(&data) {
        return Ok(data);
    }
    std::fs::create_dir_all(folder)?;
    let data = data.canonicalize()?;
    let path = pathdiff::diff_paths(&data, folder.canonicalize()?).unwrap_or(data);
    let is_unclear = data::is_bundled(&path) || path.as_os_str().is_empty();
    Ok(if is_unclear { Path::new(".").join(path) } else { path })
}

/// The splits, without a validation split that only repeats the training split.
fn splits(Dataset { train, validation, test, .. }: &Dataset) -> impl Iterator<Item = &Samples> {
    [train, test].into_iter().chain((validation.values != train.values).then_some(validation))
}

/// The inputs' names. A column of words is named once, however many channels it has.
fn columns<'a>(interface: &'a Interface, schema: &'a Schema) -> &'a [String] {
    if schema.words.is_empty() { &interface.columns } else { &schema.columns }
}

/// What the data is, one fact to a line.
fn describe(Loaded { dataset, schema, split, account, .. }: &Loaded) -> Vec<String> {
    let Dataset { train, validation, test, interface } = dataset;
    let Shape { height, width, channels } = train.shape;
    let column = schema.label.first().map(|label| format!(" in column `{}`", shown(label)));
    let column = column.unwrap_or_default();
    let task = match interface.task {
        Task::Regress => format!("regression, of {}", listed(&interface.labels)),
        Task::Classify => {
            let counts = splits(dataset).map(|split| split.class_counts(interface.labels.len()));
            let counts = Vec::from_iter(counts);
            let count = |class: usize| grouped(counts.iter().map(|counts| counts[class]).sum());
            let classes = interface.labels.iter().enumerate();
            let classes = classes.map(|(class, label)| format!("{label} ({})", count(class)));
            format!("classification, {} classes{column}: {}", classes.len(), listed(classes))
        }
    };
    let colour = if channels == 1 { "grey" } else { "colour" };
    let input = match interface.source {
        Source::Picture => format!("{colour} pictures, {width} wide and {height} high"),
        Source::Handwriting => format!("pictures of handwriting, {width} wide and {height} high"),
        Source::Recording { stride } => {
            format!(
                "windows of {width} readings, {stride} apart, with {}",
                counted(channels, "channel")
            )
        }
        Source::Values if schema.kind == Some(Kind::Signal) => {
            format!("signals of {width} readings, with {}", counted(channels, "channel"))
        }
        Source::Values => format!("{} values", train.shape),
    };
    let names = if columns(interface, schema).is_empty() { "" } else { ": " };
    let [train, validation, test] = [train, validation, test].map(|split| grouped(split.len()));
    let validation = if splits(dataset).count() == 3 { &validation } else { "the same" };
    let lines = [
        format!("task: {task}"),
        format!("input: {input}{names}{}", listed(columns(interface, schema))),
        format!("samples: {train} to train, {validation} to validate and {test} to test"),
        format!("split: {split}"),
    ];
    lines.into_iter().chain(account.notes()).collect()
}
