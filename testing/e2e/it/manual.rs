//! The manual says what the code has.

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn read(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let inside = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let examples = inside(&root().join("examples")).into_iter().map(|folder| folder.join("README.md"));
    let all =
        [inside(&root()), inside(&root().join("docs")), inside(&root().join("docs/frameworks")), examples.collect()]
            .concat();
    all.into_iter().filter(|path| path.is_file() && path.extension().is_some_and(|it| it == "md")).collect()
}

fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let headings =
        text.lines().filter_map(|line| line.strip_prefix('#')).map(|line| line.trim_start_matches('#').trim());
    headings.map(|it| it.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let readme = read("README.md");
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|it| !it.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_there = target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            assert!(is_there, "{} links to {link}", page.display());
        }
        let name = page.strip_prefix(root()).unwrap().to_str().unwrap();
        assert!(!name.starts_with("docs/") || readme.contains(&format!("({name})")), "README.md lacks {name}");
    }
}

#[test]
fn every_error_code_is_explained() {
    let manual = ["docs/limits.md", "docs/remotes.md", "docs/coders.md", "docs/worktrees.md"].map(read).concat();
    let source = read("crates/codes/src/lib.rs");
    let codes: Vec<_> = source.lines().filter_map(|line| line.strip_prefix("pub const")?.split('"').nth(1)).collect();
    assert!(codes.len() > 40);
    assert_eq!(codes.into_iter().filter(|code| !manual.contains(&format!("`{code}`"))).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_setting_is_explained() {
    let manual = read("docs/settings.md") + &read("docs/rabbitmq.md");
    let source = read("crates/server/src/config.rs") + &read("crates/host/src/supervisor/agent.rs");
    let structs = source.split("deny_unknown_fields)]").skip(1).filter_map(|rest| rest.split("\n}").next());
    let fields = structs.flat_map(str::lines).filter_map(|line| line.split_once(": ")?.0.split(' ').next_back());
    let keys: Vec<_> = fields.map(|field| field.trim_start_matches('_')).collect();
    assert!(keys.len() > 50);
    let is_shown =
        |key: &&str| [format!("{key} = "), format!("[{key}"), format!("`{key}`")].iter().any(|it| manual.contains(it));
    assert_eq!(keys.into_iter().filter(|key| !is_shown(key)).collect::<Vec<_>>(), [""; 0]);
}
