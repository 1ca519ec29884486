//! Some bands of a raster, from the top down. It unpacks one row at a time, however the file is laid out.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use super::{Compression, Layout, Raster, Sample};
use crate::Result;

const SLACK_BYTES: u64 = 64 << 10;
const HORIZONTAL: u16 = 2;
const FLOATING_POINT: u16 = 3;

pub struct Rows {
    raster: Raster,
    file: Arc<File>,
    /// From 0.
    bands: Vec<usize>,
    /// The chunks that cross the next row, from left to right, for each plane that is read.
    open: Vec<Box<dyn Read + Send>>,
    next_row: usize,
    /// One row of one chunk.
    line: Vec<u8>,
    /// The rows that the latest `read` gave, for each band. No data is NaN.
    pub values: Vec<Vec<f64>>,
}

impl Rows {
    pub fn new(raster: Raster, bands: Vec<usize>) -> Result<Self> {
        let line = vec![0; raster.layout.chunk.0 * raster.interleaved() * raster.sample.bytes];
        let (file, values) = (raster.file.open()?.into(), vec![Vec::new(); bands.len()]);
        Ok(Self { raster, file, bands, open: Vec::new(), next_row: 0, line, values })
    }

    /// Fills `values`. The rows come after those that were read before.
    pub fn read(&mut self, rows: Range<usize>) -> Result<()> {
        self.next_row = self.next_row.max(rows.start - rows.start % self.raster.layout.chunk.1);
        for row in self.next_row..rows.end {
            if row <= rows.start {
                self.values.iter_mut().for_each(Vec::clear);
            }
            self.read_row()
                .map_err(|error| self.raster.file.damaged(format!("row {row} cannot be unpacked ({error})")))?;
        }
        Ok(())
    }

    fn read_row(&mut self) -> io::Result<()> {
        let (Raster { grid, layout, sample, nodata, .. }, row) = (&self.raster, self.next_row);
        let ((chunk_width, chunk_height), stride) = (layout.chunk, self.raster.interleaved());
        let (across, down) = (grid.width.div_ceil(chunk_width), grid.height.div_ceil(chunk_height));
        if row % chunk_height == 0 {
            let planes = if layout.is_planar { &self.bands[..] } else { &[0] };
            let chunks = planes
                .iter()
                .flat_map(|plane| &layout.chunks[(plane * down + row / chunk_height) * across..][..across]);
            self.open = chunks.map(|chunk| layout.compression.open(&self.file, *chunk)).collect();
        }
        // The tag is decimal text, which a 32-bit float only comes near.
        let nodata =
            nodata.map_or(f64::NAN, |value| if *sample == Sample::SINGLE { f64::from(value as f32) } else { value });
        for (index, chunk) in self.open.iter_mut().enumerate() {
            chunk.read_exact(&mut self.line)?;
            restore(&mut self.line, layout, sample.bytes, stride);
            let columns = chunk_width.min(grid.width - index % across * chunk_width);
            for (slot, values) in self.values.iter_mut().enumerate() {
                match layout.is_planar {
                    true if slot != index / across => {}
                    true => sample.widen(&self.line, 1, columns, nodata, values),
                    false => {
                        sample.widen(&self.line[self.bands[slot] * sample.bytes..], stride, columns, nodata, values)
                    }
                }
            }
            let is_last = (row + 1) % chunk_height == 0 || row + 1 == grid.height;
            if is_last && matches!(layout.compression, Compression::Deflate) {
                // Its checksum is at its end, past a tile's padding and whatever damage has added.
                io::copy(&mut chunk.take((chunk_height * self.line.len()) as u64 + SLACK_BYTES), &mut io::sink())?;
            }
        }
        self.next_row += 1;
        Ok(())
    }
}

/// Undoes the predictor, and leaves each sample with its lowest byte first.
fn restore(line: &mut [u8], layout: &Layout, bytes: usize, stride: usize) {
    if layout.predictor == FLOATING_POINT {
        accumulate::<1>(line, stride);
        // All the highest bytes come first, then all the next ones.
        let (planes, count) = (line.to_vec(), line.len() / bytes);
        for (rank, plane) in planes.chunks_exact(count).enumerate() {
            line.chunks_exact_mut(bytes).zip(plane).for_each(|(sample, byte)| sample[bytes - 1 - rank] = *byte);
        }
        return;
    }
    if layout.is_big_endian {
        line.chunks_exact_mut(bytes).for_each(<[u8]>::reverse);
    }
    match (layout.predictor, bytes) {
        (HORIZONTAL, 1) => accumulate::<1>(line, stride),
        (HORIZONTAL, 2) => accumulate::<2>(line, stride),
        (HORIZONTAL, 4) => accumulate::<4>(line, stride),
        (HORIZONTAL, _) => accumulate::<8>(line, stride),
        _ => {}
    }
}

/// Each sample is stored as its difference from the one `stride` before it.
fn accumulate<const N: usize>(line: &mut [u8], stride: usize) {
    let number = |sample: [u8; N]| {
        let mut wide = [0; 8];
        wide[..N].copy_from_slice(&sample);
        u64::from_le_bytes(wide)
    };
    let samples = line.as_chunks_mut::<N>().0;
    for at in stride..samples.len() {
        let sum = number(samples[at]).wrapping_add(number(samples[at - stride]));
        samples[at].copy_from_slice(&sum.to_le_bytes()[..N]);
    }
}

impl Sample {
    const SINGLE: Self = Self { format: 3, bytes: 4 };

    /// Adds `count` samples to `values`, one of every `stride`.
    fn widen(self, line: &[u8], stride: usize, count: usize, nodata: f64, values: &mut Vec<f64>) {
        macro_rules! widen {
            ($kind:ty) => {{
                let all = line
                    .as_chunks()
                    .0
                    .iter()
                    .step_by(stride)
                    .take(count)
                    .map(|it| f64::from(<$kind>::from_le_bytes(*it)));
                values.extend(all.map(|value| if value == nodata { f64::NAN } else { value }))
            }};
        }
        match (self.format, self.bytes) {
            (1, 1) => widen!(u8),
            (1, 2) => widen!(u16),
            (1, _) => widen!(u32),
            (2, 1) => widen!(i8),
            (2, 2) => widen!(i16),
            (2, _) => widen!(i32),
            (_, 4) => widen!(f32),
            _ => widen!(f64),
        }
    }
}
