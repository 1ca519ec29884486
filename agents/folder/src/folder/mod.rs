//! An agent's folder, read and checked.

mod case;
mod config;
mod env;
mod template;

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub use self::case::Case;
pub(crate) use self::config::Grants;
pub use self::config::{Config, Level, Role};
pub use self::template::create;
pub(crate) use self::template::unpack;
use crate::skill::{self, Skill};
use crate::source::{Flaw, Source};

pub(crate) const CONFIG: &str = "config.yaml";
const INSTRUCTION: &str = "instruction.md";

/// What a folder is told of the program that runs it. `Host` documents the fields.
pub(crate) struct Surroundings {
    pub variables: Vec<(String, String)>,
    pub data_folder: Option<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub native_skills: Vec<String>,
}

pub struct Folder {
    pub path: PathBuf,
    pub config: Config,
    pub instruction: String,
    pub skills: Vec<Skill>,
    /// Why each skill that was left out cannot be loaded.
    pub bad_skills: Vec<Flaw>,
    pub warnings: Vec<Flaw>,
    source: Source,
    surroundings: Surroundings,
    env: HashMap<String, String>,
}

impl Folder {
    pub(crate) fn load(path: &Path, surroundings: Surroundings) -> Result<Self, Flaw> {
        let Some(source) = Source::read_if_there(&path.join(CONFIG))? else { return Err(no_config(path)) };
        let mut warnings = Vec::new();
        let config = Config::read(&source, &mut warnings)?;
        let instruction = Source::read_if_there(&path.join(INSTRUCTION))?.map(|source| source.text.trim().to_owned());
        let instruction = instruction.filter(|text| !text.is_empty());
        let python = std::fs::read_to_string(path.join("agent.py"));
        if python.is_ok_and(|code| instruction.is_none() || code.contains("root_agent")) {
            warnings.push(python_only(
                path,
                "errandry does not run it without --adk, so its instruction and tools are not used",
            ));
        }
        let mut env = HashMap::new();
        // The folder above may be one that every user can write to.
        let owner = |path: &Path| path.metadata().ok().map(|file| file.uid());
        let own_files =
            env_files(path).into_iter().enumerate().filter(|(index, file)| *index > 0 || owner(file) == owner(path));
        for source in own_files.filter_map(|(_, file)| Source::read_if_there(&file).transpose()) {
            env.extend(env::read(&source?)?);
        }

        let mut roots = Vec::new();
        for written in &config.skill_paths {
            match path.join(written) {
                root if root.is_dir() => roots.push(root),
                _ => warnings.push(source.flaw_at(
                    &["skills", "paths", written],
                    format!("the skills folder {written} does not exist"),
                    "Create it, or remove it from skills.paths.",
                )),
            }
        }
        let (skills, bad_skills) = skill::discover(&roots, &surroundings.native_skills, &mut warnings);
        for name in config.skill_grants.keys().filter(|name| !skills.iter().any(|skill| skill.name == **name)) {
            let (what, fix) = (format!("no skill is named {name}"), "Use the name of the skill's folder.");
            warnings.push(source.flaw_at(&["sandbox", "skills", name], what, fix));
        }
        let instruction = instruction.unwrap_or_else(|| config.description.clone());
        Ok(Self { path: path.into(), config, instruction, skills, bad_skills, warnings, source, surroundings, env })
    }

    /// Whether `path` is meant as an agent's folder.
    pub fn is_at(path: &Path) -> bool {
        path.join(CONFIG).is_file()
    }

    /// A variable from the host, the environment or a `.env`, in that order. An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<String> {
        let given = self.surroundings.variables.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone());
        [given, std::env::var(name).ok(), self.env.get(name).cloned()]
            .into_iter()
            .flatten()
            .find(|value| !value.is_empty())
    }

    /// Where a native handler keeps what it stores, if anywhere. It may not exist yet.
    pub fn data_folder(&self) -> Option<&Path> {
        self.surroundings.data_folder.as_deref()
    }

    /// What the host keeps from every agent, such as the hub's data folder.
    pub fn hidden(&self) -> &[PathBuf] {
        &self.surroundings.hidden
    }

    pub fn skill(&self, name: &str) -> Option<&Skill> {
        self.skills.iter().find(|skill| skill.name == name)
    }

    /// The example cases in `tests/`.
    pub fn cases(&self) -> Result<Vec<Case>, Flaw> {
        case::read_all(&self.path.join("tests"))
    }

    /// What of it a script may read only where that is its own skill's folder.
    pub(crate) fn private_paths(&self) -> impl Iterator<Item = PathBuf> {
        let roots = self.config.skill_paths.iter().map(|written| self.path.join(written));
        let skills = self.skills.iter().map(|skill| skill.folder.clone());
        roots.chain(skills).chain(env_files(&self.path)).chain([self.path.clone()])
    }

    /// A fault in its config, at the line of these keys.
    pub(crate) fn flaw(&self, keys: &[&str], what: impl Into<String>, fix: &str) -> Flaw {
        self.source.flaw_at(keys, what, fix)
    }
}

/// That of the folder above serves a whole team, and the agent's own overrides it.
fn env_files(path: &Path) -> [PathBuf; 2] {
    [path.join("../.env"), path.join(".env")]
}

fn no_config(path: &Path) -> Flaw {
    if path.join("agent.py").exists() {
        return python_only(path, "it is this folder's only definition, and errandry needs a config.yaml");
    }
    let what = if path.is_dir() { "this folder has no config.yaml" } else { "there is no such folder" };
    Flaw::new(path, what, "Name one agent's folder, or make one with `errandry new DIR`.")
}

fn python_only(path: &Path, what: &str) -> Flaw {
    let fix = "To run its root_agent with your Google ADK, add --adk, or `adk = true` in a settings file. To do without Python, \
               move its name, model and description to config.yaml, its instruction to instruction.md, and each tool to skills/NAME/.";
    Flaw::new(&path.join("agent.py"), what, fix)
}
