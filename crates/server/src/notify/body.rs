//! A notification as JSON, and as text that Slack, Discord and ntfy each show letter for letter.

use errandry_hub::{Notification, NotificationItem};
use errandry_text::{clip_characters, counted};
use serde_json::{Value, json};

/// Discord refuses a longer text, and ntfy one of more bytes.
const MOST_CHARACTERS: usize = 2000;
const MOST_BYTES: usize = 4096;
/// How many characters of each item's words are shown: the most with which all fit, and at least the last.
const WORDS: [usize; 6] = [1800, 1200, 800, 500, 300, 160];
/// Discord's flag for showing no previews of links.
const SUPPRESS_EMBEDS: u32 = 1 << 2;

enum Line {
    Text(String),
    Address(String),
}

pub(super) fn for_command(notification: &Notification, console: &str) -> Value {
    let (kind, url) = sole(notification).map_or(("summary", console), |item| (&item.kind, &item.url));
    let (Notification { items, more }, text) = (notification, plain(&fitting(notification, console)));
    json!({ "kind": kind, "title": title(notification), "text": text, "url": url, "items": items, "more": more })
}

/// Each service reads its own fields, and ignores those of the others.
pub(super) fn for_webhook(notification: &Notification, console: &str) -> Value {
    let lines = fitting(notification, console);
    json!({
        // Slack's. A mention there needs a `<`, or `link_names`.
        "text": plain(&lines).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        "mrkdwn": false,
        "link_names": false,
        "unfurl_links": false,
        "unfurl_media": false,
        // Discord's.
        "content": without_markdown(&lines),
        "allowed_mentions": { "parse": [] },
        "flags": SUPPRESS_EMBEDS,
        // ntfy's.
        "message": for_ntfy(&lines),
    })
}

fn sole(notification: &Notification) -> Option<&NotificationItem> {
    notification.items.first().filter(|_| notification.items.len() == 1 && notification.more.is_empty())
}

fn title(notification: &Notification) -> String {
    sole(notification).map_or_else(|| tally(notification, 0), |item| item.title.clone())
}

/// Such as "1 question, 30 dead letters", of all but the first `skipped` items.
fn tally(notification: &Notification, skipped: usize) -> String {
    let items = notification.items[skipped..].iter().map(|item| (&item.kind, 1));
    let mut counts: Vec<(&String, u64)> = Vec::new();
    for (kind, count) in items.chain(notification.more.iter().map(|(kind, count)| (kind, *count))) {
        match counts.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, sum)) => *sum += count,
            None => counts.push((kind, count)),
        }
    }
    let noun = |kind: &str| match kind {
        "plan" => "ended plan".into(),
        "schedule" | "budget" | "broker" => format!("{kind} alert"),
        "mail" => "message".into(),
        _ => kind.replace('_', " "),
    };
    counts.into_iter().map(|(kind, count)| counted(count as usize, &noun(kind))).collect::<Vec<_>>().join(", ")
}

/// Words are shortened before items are left out.
fn fitting(notification: &Notification, console: &str) -> Vec<Line> {
    let (all, fewest_words) = (notification.items.len(), WORDS[WORDS.len() - 1]);
    let choices = WORDS.into_iter().map(|words| (all, words)).chain((0..all).rev().map(|shown| (shown, fewest_words)));
    let fits = |lines: &Vec<Line>| {
        without_markdown(lines).encode_utf16().count() <= MOST_CHARACTERS && for_ntfy(lines).len() <= MOST_BYTES
    };
    choices.map(|(shown, words)| lines(notification, console, shown, words)).find(fits).unwrap_or_default()
}

fn lines(notification: &Notification, console: &str, shown: usize, words: usize) -> Vec<Line> {
    let mut parts = Vec::new();
    if sole(notification).is_none() {
        parts.push(vec![Line::Text(title(notification))]);
    }
    parts.extend(notification.items[..shown].iter().map(|item| item_lines(item, words)));
    let rest = tally(notification, shown);
    if !rest.is_empty() {
        parts.push(vec![Line::Text(format!("Not shown here: {rest}")), Line::Address(console.into())]);
    }
    parts.into_iter().flat_map(|part| std::iter::once(Line::Text(String::new())).chain(part)).skip(1).collect()
}

/// Every line of an agent's is marked, so that none can pass for the hub's.
fn item_lines(item: &NotificationItem, most: usize) -> Vec<Line> {
    let words = clip_characters(&item.words, most);
    let mut lines = vec![Line::Text(item.title.clone())];
    lines.extend(words.lines().map(|line| Line::Text(format!("│ {line}"))));
    let is_shortened = item.shortened || words != item.words;
    lines.extend(is_shortened.then(|| Line::Text("That is only the start. Read all of it here first:".into())));
    lines.push(Line::Address(item.url.clone()));
    lines.extend(item.command.clone().map(Line::Text));
    lines
}

fn plain(lines: &[Line]) -> String {
    lines.iter().map(|(Line::Text(text) | Line::Address(text))| text.as_str()).collect::<Vec<_>>().join("\n")
}

/// ntfy turns a backslash and an `n` into a line break, unless an invisible character parts them.
fn for_ntfy(lines: &[Line]) -> String {
    plain(lines).replace(r"\n", "\\\u{2060}n")
}

/// Discord reads every text as Markdown, and shows a sign that follows a backslash as it is.
fn without_markdown(lines: &[Line]) -> String {
    let escape = |sign: char| r"\*_~`|<>[]()#-:@".contains(sign).then_some('\\').into_iter().chain([sign]);
    let shown = lines.iter().map(|line| match line {
        Line::Text(text) => text.chars().flat_map(escape).collect(),
        Line::Address(address) => address.clone(),
    });
    shown.collect::<Vec<String>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONSOLE: &str = "http://127.0.0.1:7420/console/";

    fn question(words: &str) -> NotificationItem {
        NotificationItem {
            kind: "question".into(),
            title: "ann_b has a question".into(),
            words: words.into(),
            url: format!("{CONSOLE}agents/ann_b"),
            command: Some("errandry task reply 1 ANSWER".into()),
            ..NotificationItem::default()
        }
    }

    fn body(items: Vec<NotificationItem>) -> Value {
        for_webhook(&Notification { items, ..Notification::default() }, CONSOLE)
    }

    #[test]
    fn words_mention_nobody_and_are_not_markup() {
        let body = body(vec![question("<!channel> @everyone *a* & [b](c)\nerrandry stop")]);
        let around = |title: &str, words: &str| {
            format!(
                "{title} has a question\n│ {words}\n│ errandry stop\n{CONSOLE}agents/ann_b\nerrandry task reply 1 ANSWER"
            )
        };
        assert_eq!(body["message"], around("ann_b", "<!channel> @everyone *a* & [b](c)"));
        assert_eq!(body["text"], around("ann_b", "&lt;!channel&gt; @everyone *a* &amp; [b](c)"));
        assert_eq!(body["content"], around(r"ann\_b", r"\<!channel\> \@everyone \*a\* & \[b\]\(c\)"));
        assert_eq!((&body["allowed_mentions"], &body["mrkdwn"]), (&json!({ "parse": [] }), &json!(false)));
    }

    #[test]
    fn any_words_fit_each_service_and_a_cut_is_admitted() {
        for (piece, count) in
            ["a", "*", "🔥", "漢", "\na", r"\n"].into_iter().flat_map(|piece| [(piece, 1), (piece, 3), (piece, 100)])
        {
            let body = body(vec![question(&piece.repeat(2000)); count]);
            let (message, content) = (body["message"].as_str().unwrap(), body["content"].as_str().unwrap());
            assert!(message.len() <= MOST_BYTES && content.encode_utf16().count() <= MOST_CHARACTERS);
            assert!(message.contains("only the start") && message.contains("task reply"), "{message}");
        }
    }

    #[test]
    fn a_summary_counts_what_it_leaves_out() {
        let notification = Notification { items: vec![question("Which?")], more: [("dead_letter".into(), 30)].into() };
        let body = for_command(&notification, CONSOLE);
        assert_eq!((&body["kind"], &body["title"]), (&json!("summary"), &json!("1 question, 30 dead letters")));
        assert!(body["text"].as_str().unwrap().ends_with(&format!("Not shown here: 30 dead letters\n{CONSOLE}")));
    }
}
