//! What the manual names exists, and what exists is in the manual.

use std::collections::BTreeSet;
use std::path::Path;

use super::Page;
use crate::support::{Folder, ROOT};

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter))
}

fn flags(text: &str) -> impl Iterator<Item = &str> {
    let is_flag = |name: &str| name.starts_with(char::is_alphabetic);
    words(text).filter(move |word| word.strip_prefix("--").is_some_and(is_flag))
}

/// The page's lines of shell, and its spans of code.
fn code(page: &Page) -> impl Iterator<Item = &str> {
    let shell = page.blocks().filter(|(language, _)| *language == "sh");
    let spans = page.prose().flat_map(|text| text.split('`').skip(1).step_by(2));
    shell.flat_map(|(_, text)| text.lines()).chain(spans)
}

#[test]
fn links_lead_to_files_and_headings_and_the_readme_lists_every_page() {
    let (pages, mut listed) = (Page::all(), BTreeSet::new());
    let anchor = |heading: &str| {
        let kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
        String::from_iter(heading.trim().chars().filter(kept)).replace(' ', "-").to_lowercase()
    };
    for page in &pages {
        let links = page.prose().flat_map(|text| text.split("](").skip(1));
        for link in links.map(|rest| rest.split(')').next().unwrap()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            if file.starts_with("https:") {
                continue;
            }
            let path =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            assert!(path.exists(), "{:?} links to {link}", page.path);
            if !heading.is_empty() {
                let text = Page::open(path.clone()).text;
                let mut headings = text.lines().filter_map(|line| line.strip_prefix('#'));
                let found = headings.any(|line| anchor(line.trim_start_matches('#')) == heading);
                assert!(found, "{:?} links to {link}", page.path);
            }
            if page.path == pages[0].path {
                listed.insert(path);
            }
        }
    }
    for page in &pages[1..] {
        assert!(listed.contains(&page.path), "the README lacks {:?}", page.path);
    }
}

#[test]
fn the_manual_has_every_command_and_flag_and_no_others() {
    let (folder, pages) = (Folder::new(), Page::all());
    let mut help = folder.run("--help").stdout;
    let listed = help.split("\n\n").find(|part| part.starts_with("Commands:")).unwrap().to_owned();
    let table = Page::open(Path::new(ROOT).join("docs/commands.md")).text;
    for command in listed.lines().skip(1).filter_map(|line| line.split_whitespace().next()) {
        assert!(command == "help" || table.contains(&format!("| `{command} ")), "{command}");
        help += &folder.run(&format!("help {command}")).exits(0).stdout;
    }
    let is_ours = |code: &&str| {
        let first = code.split_whitespace().next().unwrap_or("?");
        // These are the linker's and cargo's.
        let is_flag =
            first.starts_with("--") && !["--gc-sections", "--locked", "--config"].contains(&first);
        first == "motenet" || is_flag || listed.contains(&format!("  {first} "))
    };
    let documented: BTreeSet<_> =
        pages.iter().flat_map(code).filter(is_ours).flat_map(flags).collect();
    let different = Vec::from_iter(&documented ^ &flags(&help).collect());
    assert!(different.is_empty(), "only one of the manual and --help has {different:?}");
}

#[test]
fn the_cargo_targets_and_scripts_that_it_names_exist() {
    let exists = |path: &str| Path::new(ROOT).join(path).exists();
    let is_target =
        |stem: &String| exists(&format!("{stem}.rs")) || exists(&format!("{stem}/main.rs"));
    let roots = ["core/", "firmware-sim/", "trainer/", "tests/", "docs/", ".ci/"];
    for page in Page::all() {
        for code in code(&page) {
            let words: Vec<_> = code.split_whitespace().collect();
            for &[option, name] in words.array_windows() {
                let kind = match option {
                    "--test" => "tests",
                    "--bench" => "benches",
                    "--example" => "examples",
                    _ => continue,
                };
                let stems = ["tests", "trainer"].map(|package| format!("{package}/{kind}/{name}"));
                assert!(stems.iter().any(is_target), "{:?} has `{code}`", page.path);
            }
            for word in words {
                let is_path = roots.iter().any(|root| word.starts_with(root));
                assert!(!is_path || exists(word), "{:?} has `{code}`", page.path);
            }
        }
    }
}
