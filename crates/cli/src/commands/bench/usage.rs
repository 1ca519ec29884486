//! What a process uses, as Linux's /proc tells it. On other systems every answer is `None`.

use std::fs::read_to_string;
use std::time::Duration;

/// The unit of the times in /proc, which is the same on every Linux that Rust supports.
const TICK: Duration = Duration::from_millis(10);

pub fn resident_mb(process: u32) -> Option<f64> {
    megabytes(process, "VmRSS:")
}

pub fn peak_resident_mb(process: u32) -> Option<f64> {
    megabytes(process, "VmHWM:")
}

fn megabytes(process: u32, field: &str) -> Option<f64> {
    let status = read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes: f64 = status.split_once(field)?.1.split_whitespace().next()?.parse().ok()?;
    Some((kibibytes * 1024.0 / 1e5).round() / 10.0)
}

/// User and system time together.
pub fn cpu_time(process: u32) -> Option<Duration> {
    let stat = read_to_string(format!("/proc/{process}/stat")).ok()?;
    // The fields are counted from the end of the process's name, which may hold spaces.
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    Some(TICK * times.map(|ticks| ticks.parse::<u32>().ok()).sum::<Option<u32>>()?)
}
