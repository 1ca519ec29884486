//! XLSX, a cell at a time, so that a far cell costs nothing.

use std::fmt::Write;
use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError};
use zip::ZipArchive;

use super::grid::{COLUMNS, Grid, Origin};
use crate::Result;
use crate::files::{Attachment, Format};

const UNPACKED_BYTES: u64 = 1 << 30;
/// A sheet of real rows packs to about a tenth. Above this size, one that packs to under a hundredth is refused.
const SUSPECT_BYTES: u64 = 32 << 20;

pub struct Workbook<'a> {
    file: &'a Attachment,
    book: Xlsx<BufReader<File>>,
}

impl<'a> Workbook<'a> {
    pub fn open(file: &'a Attachment) -> Result<Self> {
        let format = file.format()?;
        if format == Format::Zip {
            check_size(file)?;
        }
        let book = Xlsx::new(BufReader::new(file.open()?)).map_err(|error| match (error, format) {
            (XlsxError::Password, _) => file.encrypted(),
            (_, Format::Compound) => {
                file.refused("it is an old Excel file, or is encrypted", "Save it as XLSX or CSV.")
            }
            (error, _) => file.damaged(error),
        })?;
        Ok(Self { file, book })
    }

    /// Those that Excel shows.
    pub fn sheets(&self) -> Vec<String> {
        let all = self.book.sheets_metadata().iter();
        let shown = all.filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
        shown.map(|sheet| sheet.name.clone()).collect()
    }

    pub fn read(&mut self, name: &str, most_rows: usize) -> Result<Grid> {
        let file = self.file;
        let mut cells = self.book.worksheet_cells_reader(name).map_err(|error| file.damaged(error))?;
        let is_percent = |style: &Style| {
            let code = style.number_format.as_ref().map_or("", |format| &format.format_code);
            code.split('"').step_by(2).any(|unquoted| unquoted.replace("\\%", "").contains('%'))
        };
        let percent: Vec<_> = cells.styles().iter().map(is_percent).collect();
        let (mut grid, mut row, mut text) = (Grid::of(Origin::Workbook), 0, String::new());
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(|error| file.damaged(error))? {
            let (at, column) = (cell.get_position().0 as usize, cell.get_position().1 as usize);
            if at != row {
                grid.end_row(row + 1).map_err(|limit| file.too_large(limit))?;
                row = at;
                if grid.len() == most_rows {
                    break;
                }
            }
            text.clear();
            write(&mut text, cell.get_value(), percent.get(style) == Some(&true));
            if text.is_empty() {
                continue;
            }
            if column >= COLUMNS {
                return Err(file.too_large(format!("row {} has over {COLUMNS} columns", row + 1)));
            }
            (grid.open_cells()..column).for_each(|_| grid.push(""));
            grid.push(&text);
        }
        grid.end_row(row + 1).map_err(|limit| file.too_large(limit))?;
        Ok(grid)
    }
}

/// A cell that shows 15% holds 0.15.
fn write(text: &mut String, value: &DataRef<'_>, is_percent: bool) {
    let _ = match value {
        DataRef::Float(share) if is_percent => write!(text, "{}%", (share * 1e11).round() / 1e9),
        DataRef::Int(share) if is_percent => write!(text, "{share}00%"),
        DataRef::Float(number) => write!(text, "{number}"),
        DataRef::Int(number) => write!(text, "{number}"),
        DataRef::Bool(flag) => write!(text, "{flag}"),
        DataRef::SharedString(own) => text.write_str(own),
        DataRef::String(own) | DataRef::DateTimeIso(own) | DataRef::DurationIso(own) => text.write_str(own),
        DataRef::DateTime(time) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            write!(text, "{year}-{month:02}-{day:02}")
        }
        DataRef::Error(error) => write!(text, "{error}"),
        DataRef::Empty => Ok(()),
    };
}

/// By the sizes that the archive states. If it lies, the sandbox stops the skill.
fn check_size(file: &Attachment) -> Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(file.open()?)).map_err(|error| file.damaged(error))?;
    let mut bytes = 0u64;
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(|error| file.damaged(error))?;
        if entry.encrypted() {
            return Err(file.encrypted());
        }
        bytes = bytes.saturating_add(entry.size());
    }
    if bytes > UNPACKED_BYTES || bytes > SUSPECT_BYTES.max(100 * file.bytes) {
        let cause = format!("it unpacks to {} MiB, and the limit is 1,024 MiB or 100 times its size", bytes >> 20);
        return Err(file.too_large(cause));
    }
    match archive.index_for_name("[Content_Types].xml") {
        Some(_) => Ok(()),
        None => Err(file.refused("it is an archive, and no XLSX workbook", "Unpack it, or save it as XLSX or CSV.")),
    }
}
