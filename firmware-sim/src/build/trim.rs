//! Cuts the core down to what a Rust export carries, by the source's own `cfg` attributes.

use cfg_expr::{Expression, Predicate};

use super::{Target, Tree, sources};

/// A copy of the core for firmware, as a package of this name. It has no tests, desktop kernels or
/// built-in models. Unless it is `full`, it also lacks other cores' assembly, the planner and training.
pub fn exported_core(name: &str, target: Target, full: bool) -> Tree {
    let backends = match target {
        // A Cortex-M33 may lack the DSP extension.
        Target::Chip(isa) if !isa.is_riscv() => vec![isa.backend(), "thumb", "portable"],
        Target::Chip(isa) => vec![isa.backend(), "portable"],
        Target::Host => vec!["portable"],
    };
    // `None` is for the firmware's own build to decide.
    let holds = |predicate: &Predicate| match *predicate {
        Predicate::Test | Predicate::Feature("std") => Some(false),
        Predicate::Flag("exported") => Some(true),
        Predicate::Flag("slim") => Some(!full),
        Predicate::KeyValue { key: "backend", val: "simd" } => Some(false),
        Predicate::KeyValue { key: "backend", val } if !full && !backends.contains(&val) => {
            Some(false)
        }
        _ => None,
    };
    let decide = |cfg: &str| Expression::parse(cfg).ok()?.eval(holds);

    let mut all = sources::core(name, |manifest| {
        for (table, key) in [("features", "std"), ("dependencies", "fearless_simd")] {
            manifest[table].as_table_mut().map(|table| table.remove(key));
        }
        // What is left names things that are gone.
        manifest.extend(toml::toml! {
            [lints]
            rust = { unused = "allow", unexpected_cfgs = "allow" }
            rustdoc = { broken_intra_doc_links = "allow" }
        });
    });
    let mut kept = Tree::from_iter(all.extract_if(.., |path, _| !path.starts_with("src/")));
    let mut pending = vec!["src/lib.rs".to_owned()];
    while let Some(path) = pending.pop() {
        let Some(source) = all.remove(&path) else { continue };
        let mut text = without_items(&String::from_utf8_lossy(&source), decide);
        // The front page's examples need `model!` and the built-in models.
        if path == "src/lib.rs" {
            text.drain(text.find("//!\n").unwrap_or(0)..text.find("\n#![").unwrap_or(0));
        }
        let (folder, _) = path.rsplit_once('/').unwrap_or_default();
        let modules = text.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
        pending.extend(
            modules.flat_map(|name| [".rs", "/mod.rs"].map(|end| format!("{folder}/{name}{end}"))),
        );
        kept.insert(path, text.into_bytes().into());
    }
    kept
}

/// Leaves out each item whose `cfg` is false, with its comments, and each such `cfg_attr`. The source
/// is as rustfmt leaves it, so an item ends at the first line that is indented as far and ends in
/// `;`, `,` or `}`.
fn without_items(source: &str, decide: impl Fn(&str) -> Option<bool>) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_note =
        |line: &str| ["///", "// ", "#["].iter().any(|start| line.trim_start().starts_with(start));
    let mut kept: Vec<&str> = Vec::new();
    let mut lines = source.lines().peekable();
    while let Some(line) = lines.next() {
        let cfg = line.trim().strip_prefix("#[").and_then(|rest| rest.strip_suffix(']'));
        let condition = cfg.and_then(|cfg| cfg.strip_prefix("cfg_attr(")?.rsplit_once(", "));
        match cfg.filter(|cfg| cfg.starts_with("cfg(")).and_then(&decide) {
            None if condition.is_some_and(|(cfg, _)| decide(cfg) == Some(false)) => {}
            None => kept.push(line),
            Some(true) => {}
            Some(false) => {
                while kept.pop_if(|above| is_note(above)).is_some() {}
                let is_end = |end: &&str| end.ends_with([';', ',', '}']) && !is_note(end);
                lines.find(|end| indent(end) == indent(line) && is_end(end));
                // The blank line that set it apart goes too.
                let is_first = kept.last().is_some_and(|above| above.ends_with('{'));
                let is_last = lines.peek().is_none_or(|next| next.is_empty() || next.trim() == "}");
                kept.pop_if(|above| above.is_empty() && is_last);
                lines.next_if(|next| is_first && next.is_empty());
            }
        }
    }
    kept.join("\n") + "\n"
}
