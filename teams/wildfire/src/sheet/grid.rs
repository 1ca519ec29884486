//! Rows of texts, packed so that a million of them take little more room than their file.

use std::ops::Range;

pub const COLUMNS: usize = 500;
const ROWS: usize = 2_000_000;
const CELLS: usize = 40_000_000;
const BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct Grid {
    text: String,
    /// Where each cell ends in `text`.
    ends: Vec<u32>,
    /// Each row's line in its file, and where its cells end in `ends`.
    rows: Vec<(u32, u32)>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Origin {
    Delimited {
        by: u8,
        /// Whether the last line has no line end, as in a file that was cut off.
        ends_open: bool,
    },
    Workbook,
    /// The first row is the header, and the others are counted from 1.
    #[default]
    Records,
}

impl Grid {
    pub fn of(origin: Origin) -> Self {
        Self { origin, ..Self::default() }
    }

    pub fn push(&mut self, cell: &str) {
        self.text += cell.trim();
        self.ends.push(self.text.len() as u32);
    }

    /// How many cells the row that is being filled has.
    pub fn open_cells(&self) -> usize {
        self.ends.len() - self.rows.last().map_or(0, |row| row.1 as usize)
    }

    /// A row with nothing in it is not kept. The error names the limit that was passed.
    pub fn end_row(&mut self, line: usize) -> Result<(), String> {
        let first = self.ends.len() - self.open_cells();
        if self.start_of(first) == self.text.len() {
            self.ends.truncate(first);
        } else {
            self.rows.push((line as u32, self.ends.len() as u32));
        }
        match () {
            () if self.rows.len() > ROWS => Err("it has over 2 million rows".into()),
            () if self.ends.len() > CELLS => Err("it has over 40 million cells".into()),
            () if self.text.len() > BYTES => Err("it has over 256 MiB of text".into()),
            () => Ok(()),
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn line(&self, row: usize) -> usize {
        self.rows[row].0 as usize
    }

    /// Empty past the row's end.
    pub fn cell(&self, row: usize, column: usize) -> &str {
        self.span(row).nth(column).map_or("", |index| self.at(index))
    }

    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator + Clone {
        self.span(row).map(|index| self.at(index))
    }

    /// Up to its last cell that is not empty.
    pub fn width(&self, row: usize) -> usize {
        self.row(row).rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn span(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |before| self.rows[before].1 as usize)..self.rows[row].1 as usize
    }

    fn at(&self, index: usize) -> &str {
        &self.text[self.start_of(index)..self.ends[index] as usize]
    }

    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
    }
}
