//! Skills: finding them, and reading both formats.

mod inputs;
mod interpreter;
mod openapi;
mod sections;
mod standard;

use std::fs;
use std::path::{Path, PathBuf};

use errandry_client::api::{Tool, limits};
use errandry_text::clip;

pub(crate) use self::inputs::{Inputs, Kind, Parameter};
pub(crate) use self::interpreter::{Interpreters, Launch};
use crate::Flaw;
use crate::source::Source;

/// How far below a skills path a skill may lie.
const DEPTH: usize = 6;
const MOST: usize = 100;

pub struct Skill {
    pub name: String,
    pub description: String,
    /// Phrases that call for it, besides its name and its description.
    pub(crate) triggers: Vec<String>,
    pub(crate) instructions: String,
    pub(crate) folder: PathBuf,
    pub(crate) inputs: Inputs,
    /// With none it is only its instructions.
    pub(crate) script: Option<Script>,
}

pub(crate) enum Script {
    File(PathBuf),
    Native(String),
}

impl Skill {
    /// The names of its inputs.
    pub fn input_names(&self) -> impl Iterator<Item = &str> {
        self.inputs.parameters().map(|parameter| parameter.name)
    }

    /// A native skill that is no tool, and takes any object.
    pub(crate) fn unlisted(native: &str, folder: &Path) -> Option<Self> {
        Some(Self {
            name: native.into(),
            description: String::new(),
            triggers: Vec::new(),
            instructions: String::new(),
            folder: folder.into(),
            inputs: Inputs::new(serde_json::json!({})).ok()?,
            script: Some(Script::Native(native.into())),
        })
    }

    pub(crate) fn tool(&self) -> Tool {
        let description = Some(clip(&self.description, limits::MESSAGE_BYTES / 2));
        Tool {
            name: self.name.clone(),
            description,
            input_schema: Some(self.inputs.schema.clone().into()),
            idempotent: false,
        }
    }

    /// A file with front matter is of the Agent Skills format, however its name is spelt.
    fn read(path: &Path, natives: &[String], warnings: &mut Vec<Flaw>) -> Result<Self, Flaw> {
        let source = Source::read(path)?;
        let folder = path.parent().unwrap_or(path);
        let name = folder.canonicalize().ok().filter(|_| folder.file_name().is_none());
        let name = name.as_deref().unwrap_or(folder).file_name().unwrap_or_default().to_string_lossy();
        let is_named_so =
            path.file_name().is_some_and(|name| name == "SKILL.md") && !source.text.contains("\n## Description");
        match is_named_so || source.text.trim_start().starts_with("---") {
            true => standard::read(&source, folder, &name, natives, warnings),
            false => sections::read(&source, folder, &name),
        }
    }
}

/// The skills below `roots`, and why each that is left out cannot be loaded. Of two with one name, the first counts.
/// `natives` are the names of the native skills that there are.
pub(crate) fn discover(roots: &[PathBuf], natives: &[String], warnings: &mut Vec<Flaw>) -> (Vec<Skill>, Vec<Flaw>) {
    let (mut paths, mut skills, mut flaws) = (Vec::new(), Vec::<Skill>::new(), Vec::new());
    roots.iter().for_each(|root| find(root, DEPTH, &mut paths));
    for path in paths {
        let skill = match Skill::read(&path, natives, warnings) {
            Ok(skill) => skill,
            Err(flaw) => {
                flaws.push(flaw);
                continue;
            }
        };
        match skills.iter().find(|first| first.name == skill.name) {
            Some(first) if first.folder.canonicalize().ok() == skill.folder.canonicalize().ok() => {}
            Some(first) => {
                let what = format!("{} has the same name, and is used in its place", first.folder.display());
                warnings.push(Flaw::new(&path, what, "Rename one, if both are needed."));
            }
            None if skills.len() == MOST => {
                flaws.push(Flaw::new(&path, format!("an agent has {MOST} skills at most"), "Split it in two."))
            }
            None => skills.push(skill),
        }
    }
    (skills, flaws)
}

fn find(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    let entries = entries(folder);
    match entries.iter().find(|path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("skill.md"))) {
        Some(file) => found.push(file.clone()),
        None if depth > 0 => entries.iter().filter(|path| path.is_dir()).for_each(|path| find(path, depth - 1, found)),
        None => {}
    }
}

/// In order, without those whose names mark them as hidden, private or a template.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let shown = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with(['.', '_']));
    let mut paths: Vec<_> = shown.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The one file in `scripts/` that is meant to be run: by its `execute`, its name, or the first mention of it in `source`.
fn choose_script(source: &Source, folder: &Path, name: &str) -> Result<Option<Script>, Flaw> {
    let mut all = entries(&folder.join("scripts"));
    all.retain(|path| interpreter::is_runnable(path));
    let file_name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_named = |path: &PathBuf| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().replace('_', "-");
        ["main", "run", &name.replace('_', "-")].contains(&stem.as_str())
    };
    let tests: [&dyn Fn(&PathBuf) -> bool; 3] =
        [&|path| interpreter::has_execute(path), &is_named, &|path| source.text.contains(&file_name(path))];
    for test in tests {
        if all.iter().any(test) {
            all.retain(test);
        }
    }
    all.sort_by_key(|path| source.text.find(&file_name(path)));
    if all.len() > 1 && !source.text.contains(&file_name(&all[0])) {
        let what = format!(
            "it is not clear which script to run: {}",
            all.iter().map(file_name).collect::<Vec<_>>().join(", ")
        );
        return Err(source.flaw(1, what, "Name that one in this file, or call it main."));
    }
    Ok(all.into_iter().next().map(Script::File))
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: [&str; 2] = [
        "---\nname: sum\ndescription: >\n  Adds numbers.\nmetadata:\n  triggers: add, total\n---\n# Sum\nAdd them.\n",
        "# Sum\n\n## Description\nAdds numbers.\n\n## Triggers\n- add\n- \"total\"\n\n## Inputs\n\n\
         | Input | Type | Required | Description |\n|---|---|---|---|\n| `a` | number | Yes | The first |\n\
         | b | array of strings | No | The rest (default: 2) |\n\n## Instructions\n1. Add them.\n",
    ];

    #[test]
    fn a_fuzzed_skill_file_gives_a_skill_or_a_flaw() {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join("sum")).unwrap();
        let read = |text: &str| {
            fs::write(home.path().join("sum/skill.md"), text).unwrap();
            discover(&[home.path().into()], &[], &mut Vec::new())
        };
        assert!(GOOD.iter().all(|text| read(text).0.len() == 1));
        errandry_fuzz::texts(&GOOD, 500, |text| {
            let (skills, flaws) = read(text);
            assert_eq!(skills.len() + flaws.len(), 1);
            assert!(skills.iter().all(|skill| skill.name == "sum" && !skill.description.is_empty()));
        });
    }
}
