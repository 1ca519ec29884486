//! A plan's steps start from each other's changes, and the caller takes them all at once.

use errandry_client::api::{StartedFrom, Task, TaskState};
use errandry_harness::assert_contains;

use super::{Shop, output, stat};

impl Shop {
    /// Each step is its name, its agent, the rest of its table, and its script.
    async fn plan(&self, steps: &[(&str, &str, &str, &str)]) -> Task {
        let table = |(name, agent, more, script): &(&str, &str, &str, &str)| {
            format!("[steps.{name}]\nto = '{agent}'\nretries = 0\n{more}\ninput = \"{script}\"\n")
        };
        self.hub.write("plan.toml", steps.iter().map(table).collect::<String>());
        self.hub.settled(self.sh("errandry plan run ../plan.toml --detach").await.trim()).await
    }

    async fn step(&self, plan: &Task, index: usize) -> Task {
        self.hub.task(plan.steps[index].task.as_ref().unwrap()).await
    }
}

#[tokio::test]
async fn steps_build_on_each_other_through_a_merge_and_a_step_with_no_worktree() {
    let shop = Shop::open().await;
    let _agents = [shop.agent_with("one", &["--setup", "echo prepared >> README"]).await, shop.agent("two").await];
    let _plain = shop.hub.worker("plain", "echo fine").await;
    shop.sh("echo mine > notes").await;
    let plan = shop
        .plan(&[
            ("first", "one", "", "sed -i 's/^2$/two/' src/cart.py"),
            ("left", "two", "after = 'first'", "sed -i 's/^two$/TWO/' src/cart.py"),
            ("right", "one", "after = 'first'", "sed -i 's/^19$/nineteen/' src/cart.py"),
            ("look", "plain", "after = ['left', 'right']", "x"),
            ("last", "two", "after = 'look'", "cat notes README > seen; grep '[a-zA-Z]' src/cart.py"),
        ])
        .await;
    let last = shop.step(&plan, 4).await;
    assert_eq!((output(&last).as_str(), last.started_from), ("TWO\nnineteen\n", Some(StartedFrom::Steps)));
    assert_eq!((stat(&plan), &plan.last_steps[..]), ((2, 4, 2), &["last".to_owned()][..]));

    shop.apply(&plan).await.ok();
    assert_eq!(shop.sh("cat seen README; grep '[a-zA-Z]' src/cart.py").await, "mine\nshop\nshop\nTWO\nnineteen\n");
}

#[tokio::test]
async fn several_last_steps_are_applied_as_one_and_a_failed_one_is_left_out() {
    let shop = Shop::open().await;
    let _agent = shop.agent("one").await;
    let plan = shop
        .plan(&[
            ("first", "one", "", "sed -i 's/^2$/two/' src/cart.py"),
            ("left", "one", "after = 'first'", "sed -i 's/^two$/TWO/' src/cart.py"),
            ("right", "one", "after = 'first'", "echo new > added"),
            ("broken", "one", "after = 'first'", "echo half > half; exit 1"),
        ])
        .await;
    assert_eq!((plan.state, plan.last_steps.join(" ")), (TaskState::Failed, "left right".into()));
    assert_contains(&shop.diff(&plan).await, "+TWO");
    shop.apply(&plan).await.says("The plan has not completed").ok();
    assert_eq!(shop.sh("git status --short; sed -n 2p src/cart.py").await, " M src/cart.py\n?? added\nTWO\n");
}

#[tokio::test]
async fn a_conflict_fails_the_step_and_names_the_files() {
    let shop = Shop::open().await;
    let _agent = shop.agent("one").await;
    let sides = [("left", "one", "", "echo left > README"), ("right", "one", "", "echo right > README")];
    let plan = shop.plan(&[sides[0], sides[1], ("join", "one", "after = ['left', 'right']", "true")]).await;
    let error = plan.steps[2].error.as_ref().unwrap();
    assert_eq!(
        (error.code.as_str(), error.message.as_str()),
        ("merge_conflict", "the changes of the steps left, right conflict in README")
    );
    shop.apply(&plan).await.exits(1).says("conflict in README, so nothing is changed");
    assert_eq!(shop.read("README"), "shop\n");
}

#[tokio::test]
async fn a_step_in_another_clone_mends_what_a_failed_step_has_left() {
    let shop = Shop::open().await;
    shop.sh("git clone -q . ../clone").await;
    let _agents = [shop.agent("one").await, shop.hub.worker("far --worktree --cwd clone", "eval \"$(cat)\"").await];
    let mend = ("mend", "far", "after = 'try'\nwhen = 'failed'", "echo mended >> work");
    let plan = shop.plan(&[("try", "one", "", "echo half > work; exit 1"), mend]).await;
    assert_eq!(plan.state, TaskState::Completed);
    shop.apply(&plan).await.ok();
    assert_eq!(shop.read("work"), "half\nmended\n");
}
