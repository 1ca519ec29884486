//! The demo's scripted agents. Each is a command like any other: stdin in, stdout out, progress on stderr.

use std::time::Duration;
use std::{fs, io};

use anyhow::Result;
use tokio::time::sleep;

use crate::exit::Exit;
use crate::terminal;

pub const CART: (&str, &str) = ("cart.py", "def total(prices):\n    return sum(prices)\n");
pub const GUIDE: (&str, &str) = ("README.md", "# Shop\n\nThe total is the sum of the prices.\n");
const FIRST_TRY: &str = "sum(prices) - gift_card";
const FIXED: &str = "max(0, sum(prices) - gift_card)";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Role {
    Coder,
    Writer,
    Reviewer,
}

impl Role {
    /// It works on the files in its folder.
    pub async fn play(self) -> Result<Exit> {
        let (task, cart) = (io::read_to_string(io::stdin())?, fs::read_to_string(CART.0)?);
        let answer = match self {
            Self::Coder if task.starts_with("Design") => {
                work(&["reading the code"]).await;
                "total() takes a gift card's balance, and subtracts it."
            }
            Self::Coder if task.starts_with("Implement") => {
                work(&["editing cart.py", "running the tests", "running more tests", "tidying up"]).await;
                fs::write(
                    CART.0,
                    cart.replace("(prices):", "(prices, gift_card=0):").replace("sum(prices)", FIRST_TRY),
                )?;
                "total() has a gift_card now."
            }
            Self::Coder => {
                work(&["editing cart.py"]).await;
                fs::write(CART.0, cart.replace(FIRST_TRY, FIXED))?;
                "The total stops at 0."
            }
            Self::Writer => {
                work(&["editing README.md"]).await;
                fs::write(GUIDE.0, fs::read_to_string(GUIDE.0)? + "A gift card is taken off it.\n")?;
                "The README tells of gift cards."
            }
            Self::Reviewer => {
                work(&["reading both changes"]).await;
                if cart.contains(FIRST_TRY) { "A large gift card makes the total negative." } else { "No findings." }
            }
        };
        terminal::line(answer)?;
        Ok(Exit::Done)
    }
}

async fn work(steps: &[&str]) {
    for step in steps {
        terminal::note(step);
        sleep(Duration::from_millis(800)).await;
    }
}
