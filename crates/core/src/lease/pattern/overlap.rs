//! Whether some path matches both of two patterns. Where the text leaves that open, they overlap.

use std::collections::BTreeSet;

use super::Pattern;

/// One step of a segment.
#[derive(Debug, PartialEq)]
enum Token {
    Run,
    /// One character in these ranges, or with `true` outside them.
    One(Vec<(char, char)>, bool),
}

impl Pattern {
    pub fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.segments(), other.segments());
        meet(&ours, &theirs, |segment| *segment == "**", |a, b| segments_meet(a, b))
            || holds(&ours, &theirs)
            || holds(&theirs, &ours)
    }

    /// A plain name with no extension may be a folder, and so stands for all that is in it too.
    fn segments(&self) -> Vec<&str> {
        let mut segments: Vec<_> = self.0.trim_end_matches('/').split('/').collect();
        let may_be_folder = |last: &&str| !last.contains(['*', '?']) && !last.trim_start_matches('.').contains('.');
        if self.0.ends_with('/') || segments.last().is_some_and(may_be_folder) {
            segments.push("**");
        }
        segments
    }
}

/// Whether `inner` shows the end of `outer` to be a folder after all, as `v1.2/a.rs` does for `v1.2`.
fn holds(outer: &[&str], inner: &[&str]) -> bool {
    inner.len() > outer.len()
        && outer.last().is_some_and(|last| !last.contains(['*', '?']) && *last == inner[outer.len() - 1])
        && outer.iter().zip(inner).all(|(a, b)| segments_meet(a, b))
}

fn segments_meet(a: &str, b: &str) -> bool {
    let is_plain = |segment: &str| !segment.contains(['*', '?', '[']);
    match () {
        () if a == b => true,
        // The empty segment starts a path outside the scope.
        () if a.is_empty() || b.is_empty() || is_plain(a) && is_plain(b) || !ends_agree(a, b) => false,
        () => {
            let (ours, theirs) = (readings(a), readings(b));
            ours.iter().any(|a| theirs.iter().any(|b| meet(a, b, |token| *token == Token::Run, characters_meet)))
        }
    }
}

/// Whether the plain text before the first wildcard, and after the last, fits. That settles most pairs cheaply.
fn ends_agree(a: &str, b: &str) -> bool {
    let special = ['*', '?', '[', ']'];
    let [starts, ends] = [[a, b].map(|it| it.split(special).next()), [a, b].map(|it| it.rsplit(special).next())]
        .map(|pair| pair.map(Option::unwrap_or_default));
    starts[0].bytes().zip(starts[1].bytes()).all(|(a, b)| a == b)
        && ends[0].bytes().rev().zip(ends[1].bytes().rev()).all(|(a, b)| a == b)
}

/// Brackets are a class of characters in a glob, and part of the name in a route such as `[id].tsx`.
fn readings(segment: &str) -> Vec<Vec<Token>> {
    let as_classes = segment.contains('[').then(|| tokens(segment, true));
    as_classes.into_iter().chain([tokens(segment, false)]).collect()
}

fn tokens(segment: &str, with_classes: bool) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), segment);
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        let class = rest.split_once(']').filter(|(members, _)| with_classes && first == '[' && !members.is_empty());
        tokens.push(match (first, class) {
            (_, Some((members, after))) => {
                rest = after;
                let outside = members.strip_prefix(['!', '^']);
                Token::One(ranges(outside.unwrap_or(members)), outside.is_some())
            }
            ('*', _) => Token::Run,
            ('?', _) => Token::One(Vec::new(), true),
            _ => Token::One(vec![(first, first)], false),
        });
    }
    tokens
}

fn ranges(members: &str) -> Vec<(char, char)> {
    let (members, mut ranges) = (members.chars().collect::<Vec<_>>(), Vec::new());
    let mut rest = members.as_slice();
    loop {
        let (range, after) = match rest {
            [low, '-', high, after @ ..] => ((*low, *high), after),
            [only, after @ ..] => ((*only, *only), after),
            [] => return ranges,
        };
        ranges.push(range);
        rest = after;
    }
}

fn characters_meet(a: &Token, b: &Token) -> bool {
    let (Token::One(ours, we_negate), Token::One(theirs, they_negate)) = (a, b) else { return true };
    let escapes = |inside: &[(char, char)], banned: &[(char, char)]| {
        inside.iter().any(|(low, high)| !banned.iter().any(|(from, to)| from <= low && high <= to))
    };
    match (we_negate, they_negate) {
        (true, true) => true,
        (false, true) => escapes(ours, theirs),
        (true, false) => escapes(theirs, ours),
        (false, false) => ours.iter().any(|(low, high)| theirs.iter().any(|(from, to)| low <= to && from <= high)),
    }
}

/// Whether both can be walked to their ends together. A run takes any number of the other's steps, or none.
fn meet<T>(a: &[T], b: &[T], is_run: impl Fn(&T) -> bool, fit: impl Fn(&T, &T) -> bool) -> bool {
    let (mut pending, mut tried) = (vec![(0, 0)], BTreeSet::new());
    while let Some((i, j)) = pending.pop() {
        match (a.get(i), b.get(j)) {
            (None, None) => return true,
            _ if !tried.insert((i, j)) => {}
            (x, y) if x.is_some_and(&is_run) || y.is_some_and(&is_run) => {
                pending.extend(x.map(|_| (i + 1, j)).into_iter().chain(y.map(|_| (i, j + 1))));
            }
            (Some(x), Some(y)) if fit(x, y) => pending.push((i + 1, j + 1)),
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    fn overlap(a: &str, b: &str) -> bool {
        let [a, b] = [a, b].map(|text| Pattern::parse(text, "").unwrap().remove(0));
        assert_eq!(a.overlaps(&b), b.overlaps(&a), "{a:?} {b:?}");
        a.overlaps(&b)
    }

    #[test]
    fn patterns_with_a_path_in_common_overlap() {
        let pairs = "src/** ./src/a.rs, src src/a/b.rs, src/*.rs src/a*, **/*.rs src/**, **/*.rs docs, . a.rs, \
            v1.2 v1.2/a.rs, v1.2/ **/*.rs, .github **/*.yml, src/[a-c].rs src/b.rs, src/?.rs src/[!a].rs, \
            app/[id]/page.tsx app/[id]/**, app/[id].tsx app/????.tsx, **/test_*.py tests/*/*_db.py, src/** src";
        for (a, b) in pairs.split(", ").map(|pair| pair.split_once(' ').unwrap()) {
            assert!(overlap(a, b), "{a} {b}");
        }
    }

    #[test]
    fn patterns_with_none_do_not() {
        let pairs = "src/a.rs src/b.rs, src/** docs/**, src src2/a.rs, **/*.rs **/*.md, **/*.rs README.md, \
            src/*.rs src/sub/a.rs, src/[a-c].rs src/d.rs, src/[!a].rs src/a.rs, app/[id]/a app/[slug]/a, \
            src/a.rs src/a.rs.bak, /etc/a.rs */etc/a.rs, a?.rs a.rs";
        for (a, b) in pairs.split(", ").map(|pair| pair.split_once(' ').unwrap()) {
            assert!(!overlap(a, b), "{a} {b}");
        }
    }

    /// Over a small alphabet every path can be tried, which checks the walk against plain matching.
    #[test]
    fn globs_overlap_exactly_when_some_name_matches_both() {
        fn matches(glob: &[u8], name: &[u8]) -> bool {
            match (glob, name) {
                ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
                ([first, rest @ ..], [letter, tail @ ..]) => (*first == b'?' || first == letter) && matches(rest, tail),
                _ => glob.is_empty() && name.is_empty(),
            }
        }
        let words = |letters: &str, longest: usize| {
            let mut words = vec![String::new()];
            for index in 0.. {
                let Some(word) = words.get(index).filter(|word| word.len() < longest).cloned() else { break };
                words.extend(letters.chars().map(|letter| format!("{word}{letter}")));
            }
            words.split_off(1)
        };
        let (globs, names) = (words("ab*?", 3), words("ab", 6));
        for (a, b) in globs.iter().flat_map(|a| globs.iter().map(move |b| (a, b))) {
            let shared = names.iter().any(|name| [a, b].iter().all(|glob| matches(glob.as_bytes(), name.as_bytes())));
            assert_eq!(super::segments_meet(a, b), shared, "{a} {b}");
        }
    }

    #[test]
    fn a_fuzzed_pattern_overlaps_itself_and_the_whole_and_others_both_ways() {
        let good = ["src/**/*.rs", "{src,docs}/a?.{rs,md}", "app/[a-c]/[!x]*", "/shop/src/../a", r"C:\shop\a.rs", "."];
        let others: Vec<_> = good.iter().flat_map(|text| Pattern::parse(text, "/shop").unwrap()).collect();
        errandry_fuzz::texts(&good, 2000, |text| {
            for pattern in Pattern::parse(text, "/shop").unwrap_or_default() {
                assert!(pattern.overlaps(&pattern));
                assert!(pattern.as_str().starts_with('/') || pattern.overlaps(others.last().unwrap()));
                assert!(others.iter().all(|other| pattern.overlaps(other) == other.overlaps(&pattern)));
            }
        });
    }
}
