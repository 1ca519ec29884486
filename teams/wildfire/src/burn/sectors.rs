//! Sectors whose mean dNBR is already known.

use serde_json::json;

use super::classes::{DNBR, Extent, Thresholds};
use crate::files::Role;
use crate::report::Report;
use crate::report::words::SQUARE_METRES_AN_ACRE;
use crate::sheet::fields;
use crate::{Call, Result};

const LISTED: usize = 1000;

/// The extent of each class, which has no pixels.
pub fn classify(call: &Call, thresholds: &Thresholds, report: &mut Report) -> Result<Vec<Extent>> {
    let table = call.needed_table("sectors", &[Role::Soil], "a sheet of sectors, with their acres and mean dNBR")?;
    let (names, acres, dnbr) =
        (table.column(&fields::SECTOR)?, table.required(&fields::ACRES)?, table.required(&fields::DNBR)?);
    let (mut extents, mut dropped, mut sectors) = (vec![Extent::default(); DNBR.len()], table.dropped(), Vec::new());
    for row in 0..table.len() {
        match (acres.number(row), dnbr.number(row)) {
            (Ok(Some(acres @ 0.0..)), Ok(Some(dnbr @ -2.0..=2.0))) => {
                let class = thresholds.class(dnbr);
                extents[class].square_metres += acres * SQUARE_METRES_AN_ACRE;
                let name = table.label(names.as_ref(), row);
                sectors.extend(
                    (row < LISTED)
                        .then(|| json!({"sector": name, "acres": acres, "dnbr": dnbr, "class": DNBR[class].name})),
                );
            }
            (Ok(Some(0.0..)), _) => table.drop_row(&mut dropped, row, "its dNBR is not a number from -2 to 2"),
            _ => table.drop_row(&mut dropped, row, "it has no acres"),
        }
    }
    if sectors.is_empty() {
        return Err(table.emptied(&dropped));
    }
    table.cite(report, &dropped);
    report.assume("Each sector is wholly in the class of its mean dNBR.");
    report.set("sector_classifications", sectors);
    Ok(extents)
}
