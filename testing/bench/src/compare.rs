//! The rounds. In each, every system starts afresh and has the machine to itself, so a drift in speed favours none.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use errandry_load::{Measured, closed, paced, usage};

use crate::report::Report;
use crate::system::{Programs, Stage, System, Trip};
use crate::{plans, scale};

pub const IN_FLIGHT: [usize; 3] = [1, 64, 1000];
const WARM_UP: Duration = Duration::from_millis(1500);

#[derive(clap::Args)]
pub struct Plan {
    /// Only these systems
    #[arg(long, value_delimiter = ',')]
    only: Vec<System>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=20))]
    pub rounds: u8,
    /// Of each measurement
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=120))]
    seconds: u8,
    /// How many tasks a full hub has. A hundredth as many agents wait at a crowded one, and 0 leaves both out
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    pub fill: u32,
    /// Put the tables into this page, and the chart beside it
    #[arg(long, value_name = "PAGE")]
    write: Option<PathBuf>,
    #[command(flatten)]
    pub programs: Programs,
}

/// Of all the system's processes together: its server, its workers, and its broker or database.
pub struct Sample {
    pub measured: Measured,
    pub cpu_ms: f64,
    pub memory_mb: f64,
}

pub struct Round {
    /// For each of [`IN_FLIGHT`].
    pub closed: Vec<Sample>,
    /// At half the rate that it has with 64 in flight.
    pub paced: Measured,
}

impl Plan {
    pub fn time(&self) -> Duration {
        Duration::from_secs(self.seconds.into())
    }

    pub async fn run(self) -> Result<()> {
        let mut systems = if self.only.is_empty() { System::value_variants().into() } else { self.only.clone() };
        let mut rounds = BTreeMap::<_, Vec<_>>::new();
        for number in 1..=self.rounds {
            for system in &systems {
                let round = self.round(*system).await.with_context(|| system.title())?;
                let rates: Vec<_> = round.closed.iter().map(|sample| sample.measured.round_trips_per_second).collect();
                eprintln!("round {number}, {}: {rates:?} a second", system.title());
                rounds.entry(*system).or_default().push(round);
            }
            systems.reverse();
        }
        let scale = scale::measure(&self).await?;
        let report = Report { rounds, scale, plans: plans::measure(&self.programs.errandry, self.rounds).await? };
        println!("{}", report.tables());
        self.write.map_or(Ok(()), |page| report.write(&page))
    }

    async fn round(&self, system: System) -> Result<Round> {
        let mut stage = Stage::new()?;
        let trip = system.start(&mut stage, &self.programs).await?;
        sample(&stage, &trip, IN_FLIGHT[1], WARM_UP).await?;
        let mut closed = Vec::new();
        for callers in &IN_FLIGHT[..2] {
            closed.push(sample(&stage, &trip, *callers, self.time()).await?);
        }
        let paced = paced((closed[1].measured.round_trips_per_second / 2.0).max(1.0), self.time(), &*trip).await?;
        closed.push(sample(&stage, &trip, IN_FLIGHT[2], self.time()).await?);
        // A peer's errors are part of its result. Ours are a fault.
        let error = closed.iter().map(|sample| &sample.measured).chain([&paced]).find_map(|it| it.first_error.as_ref());
        error.inspect(|error| eprintln!("{}: {error}", system.title()));
        ensure!(error.is_none() || !system.is_ours(), "a round trip went wrong");
        Ok(Round { closed, paced })
    }
}

pub async fn sample(stage: &Stage, trip: &Trip, callers: usize, time: Duration) -> Result<Sample> {
    if let Some(line) = &stage.line {
        line.prepare(callers).await?;
    }
    let processes = || usage::descendants(std::process::id()).into_iter();
    let cpu = || processes().filter_map(usage::cpu_time).sum::<Duration>();
    let (before, trip) = (cpu(), Trip::clone(trip));
    let measured = closed(callers, time, move |text| trip(text)).await?;
    let cpu_ms = 1000.0 * cpu().saturating_sub(before).as_secs_f64() / measured.round_trips.max(1) as f64;
    Ok(Sample { measured, cpu_ms, memory_mb: processes().filter_map(usage::proportional_mb).sum() })
}
