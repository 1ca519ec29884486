//! What a process uses, as Linux's /proc tells it. On other systems every answer is `None`.

use std::fs::{read_dir, read_to_string};
use std::time::Duration;

/// The unit of the times in /proc, which is the same on every Linux that Rust supports.
const TICK: Duration = Duration::from_millis(10);

pub fn resident_mb(process: u32) -> Option<f64> {
    megabytes(process, "status", "VmRSS:")
}

pub fn peak_resident_mb(process: u32) -> Option<f64> {
    megabytes(process, "status", "VmHWM:")
}

/// Resident, with each page divided among the processes that share it, so that those of several can be added.
pub fn proportional_mb(process: u32) -> Option<f64> {
    megabytes(process, "smaps_rollup", "Pss:")
}

fn megabytes(process: u32, file: &str, field: &str) -> Option<f64> {
    let status = read_to_string(format!("/proc/{process}/{file}")).ok()?;
    let kibibytes: f64 = status.split_once(field)?.1.split_whitespace().next()?.parse().ok()?;
    Some((kibibytes * 1024.0 / 1e5).round() / 10.0)
}

/// User and system time together, with that of the children that have ended.
pub fn cpu_time(process: u32) -> Option<Duration> {
    Some(TICK * statistics(process, 11, 4)?.into_iter().sum::<u32>())
}

/// Its children, theirs, and so on.
pub fn descendants(process: u32) -> Vec<u32> {
    let ids =
        read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let parents: Vec<(u32, u32)> = ids.filter_map(|id| Some((id, *statistics(id, 1, 1)?.first()?))).collect();
    let (mut family, mut done) = (vec![process], 0);
    while let Some(&member) = family.get(done) {
        family.extend(parents.iter().filter(|(_, parent)| *parent == member).map(|(child, _)| child));
        done += 1;
    }
    family.split_off(1)
}

/// The fields are counted from the end of the process's name, which may hold spaces.
fn statistics(process: u32, first: usize, count: usize) -> Option<Vec<u32>> {
    let stat = read_to_string(format!("/proc/{process}/stat")).ok()?;
    stat.rsplit_once(')')?.1.split_whitespace().skip(first).take(count).map(|field| field.parse().ok()).collect()
}
