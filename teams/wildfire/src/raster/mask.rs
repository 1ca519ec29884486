//! The pixels whose middles lie inside a perimeter.

use std::ops::Range;

use geo::{LinesIter, MultiPolygon};

use super::Grid;

pub struct Mask {
    /// For each row, the columns at which it enters and leaves the perimeter.
    crossings: Vec<Vec<u32>>,
}

impl Mask {
    pub fn whole(grid: &Grid) -> Self {
        Self { crossings: vec![vec![0, grid.width as u32]; grid.height] }
    }

    /// `shape` is valid and in degrees. `None` if the grid's projection is not known, or does not reach it.
    pub fn of(grid: &Grid, shape: &MultiPolygon) -> Option<Self> {
        let mut crossings = vec![Vec::new(); grid.height];
        let first_past = |place: f64, count: usize| ((place - 0.5).ceil().max(0.0) as usize).min(count);
        for edge in shape.lines_iter() {
            let (from, to) = (grid.locate(edge.start)?, grid.locate(edge.end)?);
            let rows = first_past(from.y.min(to.y), grid.height)..first_past(from.y.max(to.y), grid.height);
            for row in rows {
                let column = from.x + (row as f64 + 0.5 - from.y) * (to.x - from.x) / (to.y - from.y);
                crossings[row].push(first_past(column, grid.width) as u32);
            }
        }
        crossings.iter_mut().for_each(|row| row.sort_unstable());
        Some(Self { crossings })
    }

    pub fn spans(&self, row: usize) -> impl Iterator<Item = Range<usize>> {
        self.crossings[row].as_chunks().0.iter().map(|[from, to]| *from as usize..*to as usize)
    }
}
