//! The totals of what has been used.

use errandry_api::{Page, UsageQuery, UsageTotal};
use errandry_core::budget;

use super::Session;
use crate::{Result, parse, render};

impl Session {
    pub async fn usage(&self, query: UsageQuery) -> Result<Page<UsageTotal>> {
        let (limit, filter) = (parse::limit(query.limit)?, parse::totals_filter(query)?);
        let (groups, more) = self.read(move |snapshot, caller| budget::totals(snapshot, caller, filter, limit)).await?;
        let page = render::page(groups.into_iter().map(render::total).collect(), more, |total| &total.key);
        Ok(Page { next: page.next.map(|key| if key.is_empty() { "-".into() } else { key }), ..page })
    }
}
