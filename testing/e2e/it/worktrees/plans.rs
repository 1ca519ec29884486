//! A plan's steps start from each other's changes, and the caller takes them all at once.

use errandry_client::api::{StartedFrom, Task, TaskState};
use errandry_harness::{Process, assert_contains};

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

    /// The agents `one` in this repository, and `far` in a clone of it.
    async fn agents_in_two_clones(&self) -> [Process; 2] {
        self.sh("git clone -q . ../clone").await;
        [self.agent("one").await, self.hub.worker("far --worktree --cwd clone", "set -e; eval \"$(cat)\"").await]
    }

    async fn retry(&self, plan: &Task) -> Task {
        self.hub.settled(self.sh(&format!("touch ~/go; errandry task retry {}", plan.id)).await.trim()).await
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
    let _agents = shop.agents_in_two_clones().await;
    let mend = ("mend", "far", "after = 'try'\nwhen = 'failed'", "echo mended >> work");
    let plan = shop.plan(&[("try", "one", "", "echo half > work; exit 1"), mend]).await;
    assert_eq!(plan.state, TaskState::Completed);
    shop.apply(&plan).await.ok();
    assert_eq!(shop.read("work"), "half\nmended\n");
}

#[tokio::test]
async fn a_step_that_undoes_all_before_it_undoes_that_in_a_merge_too() {
    let shop = Shop::open().await;
    let _agent = shop.agent("one").await;
    let steps = [
        ("first", "one", "", "echo trial > trial"),
        ("undo", "one", "after = 'first'", "rm trial"),
        ("beside", "one", "after = 'first'", "echo new > added"),
        ("join", "one", "after = ['undo', 'beside']", "ls"),
    ];
    let joined = shop.plan(&steps).await;
    assert_eq!(output(&shop.step(&joined, 3).await), "README\nadded\nsrc\n");

    let undone = shop.plan(&steps[..2]).await;
    assert_eq!((stat(&undone), shop.diff(&undone).await), ((0, 0, 0), String::new()));
    shop.apply(&undone).await.ok();
    shop.apply(&shop.plan(&steps[..3]).await).await.ok();
    assert_eq!(shop.sh("git status --short").await, "?? added\n");
}

#[tokio::test]
async fn a_patch_that_builds_on_one_with_a_secret_stays_in_the_repository() {
    let shop = Shop::open().await;
    let _agents = [shop.agent_with("one", &["--secret", "ODD"]).await, shop.agent("two").await];
    let plan = shop
        .plan(&[
            ("spill", "one", "", "echo $ODD > settings"),
            ("next", "two", "after = 'spill'", "echo new > added"),
            ("last", "two", "after = 'next'", "true"),
        ])
        .await;
    for index in 0..3 {
        assert_eq!(shop.step(&plan, index).await.patch(), None);
    }
    shop.apply(&plan).await.ok();
    assert_eq!(shop.sh("cat settings added").await, "odd-123456\nnew\n");
}

#[tokio::test]
async fn a_secret_in_the_name_of_a_file_is_blanked() {
    let shop = Shop::open().await;
    let _agent = shop.agent_with("one", &["--secret", "ODD"]).await;
    let plan = shop
        .plan(&[
            ("left", "one", "", "echo left > $ODD; mkdir $ODD.d; echo x > $ODD.d/.env"),
            ("right", "one", "", "echo right > $ODD"),
            ("join", "one", "after = ['left', 'right']", "true"),
        ])
        .await;
    assert_contains(&plan.steps[2].error.as_ref().unwrap().message, "conflict in [secret]");
    for task in [shop.step(&plan, 0).await, shop.step(&plan, 2).await, plan] {
        assert!(!format!("{task:?}").contains("odd-123456"), "{task:#?}");
    }
}

#[tokio::test]
async fn applying_a_retry_adds_only_what_the_first_plan_lacked() {
    for clean_up in ["", "errandry worktree prune"] {
        let shop = Shop::open().await;
        let _agent = shop.agent("one").await;
        let last = "test -e ~/go; sed -i 's/^TWO$/2nd/' src/cart.py; echo newer > added";
        let plan = shop
            .plan(&[
                ("first", "one", "", "sed -i 's/^2$/two/' src/cart.py"),
                ("left", "one", "after = 'first'", "sed -i 's/^two$/TWO/' src/cart.py"),
                ("right", "one", "after = 'first'", "echo new > added"),
                ("last", "one", "after = ['left', 'right']", last),
            ])
            .await;
        shop.apply(&plan).await.says("The plan has not completed").ok();
        shop.sh(clean_up).await;
        shop.apply(&shop.retry(&plan).await).await.ok();
        assert_eq!(shop.sh("sed -n 2p src/cart.py; cat added").await, "2nd\nnewer\n");
    }
}

#[tokio::test]
async fn steps_in_two_clones_are_merged_from_where_they_forked() {
    let shop = Shop::open().await;
    let _agents = shop.agents_in_two_clones().await;
    for [first, mend, beside, join] in
        [["one", "one", "one", "far"], ["one", "far", "one", "one"], ["far", "one", "far", "far"]]
    {
        let plan = shop
            .plan(&[
                ("first", first, "", "echo draft > work; echo trial > trial"),
                ("mend", mend, "after = 'first'", "echo final > work"),
                ("undo", beside, "after = 'mend'", "rm trial"),
                ("beside", beside, "after = 'first'", "echo new > added"),
                ("join", join, "after = ['undo', 'beside', 'mend']", "ls; cat work"),
            ])
            .await;
        assert_eq!(output(&shop.step(&plan, 4).await), "README\nadded\nsrc\nwork\nfinal\n");
        assert_eq!((stat(&plan), plan.last_steps.join(" ")), ((2, 2, 0), "join".into()));
    }
}

#[tokio::test]
async fn last_steps_in_one_clone_share_the_step_that_was_in_another() {
    let shop = Shop::open().await;
    let _agents = shop.agents_in_two_clones().await;
    // A commit's time counts in seconds, and the agent does one step at a time.
    let plan = shop
        .plan(&[
            ("first", "far", "", "echo trial > trial"),
            ("undo", "one", "after = 'first'", "rm trial; sleep 1"),
            ("beside", "one", "after = 'first'", "echo new > added; sleep 1"),
        ])
        .await;
    shop.apply(&plan).await.ok();
    assert_eq!(shop.sh("git status --short").await, "?? added\n");
}

#[tokio::test]
async fn a_step_in_a_clone_that_lacks_the_base_gets_the_changes_all_the_same() {
    let ahead = "echo later > later; git add .; commit -m later";
    for (difference, [first, second]) in [
        ("echo mine > notes", ["one", "far"]),
        (ahead, ["one", "far"]),
        (&format!("cd ../clone; {ahead}"), ["far", "one"]),
    ] {
        let shop = Shop::open().await;
        let _agents = shop.agents_in_two_clones().await;
        shop.sh(difference).await;
        let steps = [("write", first, "", "echo new > README"), ("copy", second, "after = 'write'", "cp README copy")];
        shop.apply(&shop.plan(&steps).await).await.ok();
        assert_eq!(shop.sh("cat README copy").await, "new\nnew\n", "{difference}");
    }
}

#[tokio::test]
async fn a_step_fails_if_its_clone_cannot_take_the_changes_and_one_in_another_project_goes_without() {
    let shop = Shop::open().await;
    let _agents = shop.agents_in_two_clones().await;
    shop.sh("echo mine > README; git init -q ../other; cd ../other; commit --allow-empty -m other").await;
    let _other = shop.hub.worker("other --worktree --cwd other", "ls; echo own > own").await;
    let plan = shop
        .plan(&[
            ("write", "one", "", "echo new >> README; echo new > added"),
            ("review", "far", "after = 'write'", "true"),
            ("elsewhere", "other", "after = 'write'", "x"),
        ])
        .await;
    let error = plan.steps[1].error.as_ref().unwrap();
    assert_eq!(error.code, "merge_conflict");
    assert_contains(&error.message, "the step write conflict with the files to start from, in README");
    assert_eq!(output(&shop.step(&plan, 2).await), "");
    shop.apply(&plan).await.exits(1).says("Take each in a checkout of its own project");
}

#[tokio::test]
async fn last_steps_in_another_clone_are_applied_as_one() {
    let shop = Shop::open().await;
    let _agents = shop.agents_in_two_clones().await;
    shop.sh("cd ../clone; commit --allow-empty -m ahead").await;
    let plan = shop
        .plan(&[
            ("first", "far", "", "echo draft > README; echo trial > trial"),
            ("look", "far", "after = 'first'", "true"),
            ("undo", "far", "after = 'look'", "rm trial"),
            ("mend", "one", "after = 'first'", "echo final > README"),
        ])
        .await;
    shop.apply(&plan).await.ok();
    assert_eq!(shop.sh("git status --short; cat README").await, " M README\nfinal\n");
    assert_contains(&shop.apply(&plan).await.ok(), "has those changes already");
}

#[tokio::test]
async fn applying_a_retry_from_another_clone_replaces_what_the_first_plan_had_brought() {
    let shop = Shop::open().await;
    let _agents = shop.agents_in_two_clones().await;
    let plan = shop
        .plan(&[
            ("first", "far", "", "echo draft > README; echo trial > trial"),
            ("last", "far", "after = 'first'", "test -e ~/go; echo final > README; rm trial"),
        ])
        .await;
    shop.apply(&plan).await.ok();
    shop.sh("echo mine > notes").await;
    let retry = shop.retry(&plan).await;
    for _ in 0..2 {
        shop.apply(&retry).await.ok();
        assert_eq!(shop.sh("git status --short; cat README").await, " M README\n?? notes\nfinal\n");
    }
}

#[tokio::test]
async fn applying_the_retry_of_a_partial_plan_takes_back_the_work_that_it_has_dropped() {
    let shop = Shop::open().await;
    let _agent = shop.agent("one").await;
    let plan = shop
        .plan(&[
            ("first", "one", "", "echo draft > README"),
            ("try", "one", "after = 'first'", "test -e ~/go || { echo half > half; exit 1; }; echo whole > whole"),
            ("tell", "one", "after = 'try'\nwhen = 'ended'", "ls ?al? ?hol? > report || true"),
        ])
        .await;
    shop.apply(&plan).await.ok();
    assert_eq!(shop.read("report"), "half\n");
    assert_contains(&shop.apply(&shop.retry(&plan).await).await.ok(), "D half");
    assert_eq!(shop.sh("git status --short; cat report").await, " M README\n?? report\n?? whole\nwhole\n");
}

#[tokio::test]
async fn a_secret_keeps_a_binary_patch_and_a_childs_patch_from_the_hub() {
    let shop = Shop::open().await;
    let _agents = [shop.agent_with("one", &["--secret", "ODD"]).await, shop.agent("two").await];
    for (value, is_uploaded) in [("$ODD", false), ("$PLAIN", true)] {
        let binary = shop.ask("one", &format!("printf '\\0key=%s' {value} > settings.db")).await;
        let asking = "errandry ask two --json 'echo more >> settings'";
        let parent = shop.ask("one", &format!("echo key={value} > settings; {asking} > ~/child")).await;
        let child: Task = serde_json::from_str(&shop.sh("cat ~/child").await).unwrap();
        assert_eq!((stat(&child), child.started_from), ((1, 1, 0), Some(StartedFrom::Parent)));
        assert_eq!([&binary, &parent, &child].map(|task| task.patch().is_some()), [is_uploaded; 3], "{value}");
    }
}

#[tokio::test]
async fn a_secret_of_several_lines_keeps_a_patch_from_the_hub() {
    let shop = Shop::open().await;
    let work = shop.hub.command(&["work", "one", "--worktree", "--cwd", "shop", "--secret", "PEM", "--", "sh"]);
    let worker = work.env("PEM", "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG\n-----END KEY-----").spawn();
    worker.says("is ready").await;
    for layout in ["cat", "sed 's/^/  /'", "sed 's/$/\\r/'"] {
        let task = shop.ask("one", &format!("echo \"$PEM\" | {layout} > key.pem")).await;
        assert_eq!((stat(&task), task.patch()), ((1, 3, 0), None), "{layout}");
    }
}

#[tokio::test]
async fn another_agents_secret_keeps_a_patch_from_the_hub_however_it_came_into_the_files() {
    let shop = Shop::open().await;
    let _agents = [shop.agent_with("one", &["--secret", "ODD"]).await, shop.agent("two").await];
    let before_any_task = shop.ask("two", "printf odd-%s 123456 > settings").await;
    assert_eq!((stat(&before_any_task), before_any_task.patch()), ((1, 1, 0), None));
    let asking =
        "id=$(errandry ask one --detach 'echo $ODD > settings'); errandry task wait $id; errandry task apply $id";
    let parent = shop.ask("two", asking).await;
    shop.apply(&parent).await.ok();
    let (beside, apart) = (shop.ask("two", "echo more >> settings").await, shop.ask("two", "echo new > added").await);
    assert_eq!([&parent, &beside, &apart].map(|task| task.patch().is_some()), [false, false, true]);
}

#[tokio::test]
async fn a_retry_takes_back_only_what_applying_the_first_plan_has_brought() {
    let same = "echo why > why; echo fixed > README";
    for (before, after, left) in [
        ("", "", ""),
        ("", "rm why", " M README\n"),
        ("", "git checkout -q .; rm why; echo why > why", "?? why\n"),
        ("", "git checkout -q .; git clean -qf", ""),
        ("echo fixed > README", "", " M README\n"),
        (same, "", " M README\n?? why\n"),
    ] {
        let shop = Shop::open().await;
        let _agent = shop.agent("one").await;
        let steps = [("try", "one", "", "test -e ~/go"), ("mend", "one", "after = 'try'\nwhen = 'failed'", same)];
        let plan = shop.plan(&steps).await;
        shop.sh(before).await;
        shop.apply(&plan).await.ok();
        shop.sh(after).await;
        shop.apply(&shop.retry(&plan).await).await.ok();
        assert_eq!(shop.sh("git status --short").await, left, "{before}, {after}");
    }
}

#[tokio::test]
async fn a_retry_keeps_edits_to_the_first_plans_work_and_names_what_it_leaves() {
    let shop = Shop::open().await;
    let _agent = shop.agent("one").await;
    let plan = shop
        .plan(&[
            ("first", "one", "", "seq 9 > notes; echo draft > README"),
            ("try", "one", "after = 'first'", "test -e ~/go; echo final > README"),
            ("mend", "one", "after = 'try'\nwhen = 'failed'", "echo why > why"),
        ])
        .await;
    shop.apply(&plan).await.ok();
    shop.sh("echo mine >> notes").await;
    shop.apply(&shop.retry(&plan).await).await.says("not as the retry has them: notes, why").ok();
    assert_eq!(shop.sh("cat README why; tail -n 2 notes").await, "final\nwhy\n9\nmine\n");
}

#[tokio::test]
async fn a_retry_replaces_the_first_plan_on_its_branch_after_it_was_applied_on_another() {
    let shop = Shop::open().await;
    let _agent = shop.agent("one").await;
    let mend = ("mend", "one", "after = 'try'\nwhen = 'failed'", "echo why > why");
    let plan = shop.plan(&[("try", "one", "", "test -e ~/go; echo new > added"), mend]).await;
    shop.sh(&format!("git checkout -qb trial; errandry task apply {}; git add .; commit -m trial", plan.id)).await;
    let retry = shop.retry(&plan).await;
    for (branch, changed) in [("main", "?? added\n"), ("trial", " D why\n?? added\n")] {
        shop.sh(&format!("git clean -qf; git checkout -q {branch}")).await;
        shop.apply(&retry).await.ok();
        assert_eq!(shop.sh("git status --short").await, changed);
    }
}

#[tokio::test]
async fn a_step_fails_where_a_shallow_clone_hides_whether_the_project_is_the_same() {
    let shop = Shop::open().await;
    shop.sh("git clone -q . ../ahead; cd ../ahead; commit --allow-empty -m two; git clone -q --depth 1 file://$PWD ../clone")
        .await;
    let _agents = [shop.agent("one").await, shop.hub.worker("far --worktree --cwd clone", "eval \"$(cat)\"").await];
    let steps =
        |first, second| [("write", first, "", "echo new > added"), ("read", second, "after = 'write'", "cat added")];
    for (first, second, whose) in [("one", "far", "this"), ("far", "one", "its")] {
        let plan = shop.plan(&steps(first, second)).await;
        assert_contains(&plan.steps[1].error.as_ref().unwrap().message, &format!("because {whose} clone is shallow"));
    }
    shop.sh("git -C ../clone fetch -q --unshallow").await;
    assert_eq!(output(&shop.step(&shop.plan(&steps("one", "far")).await, 1).await), "new\n");
}
