//! The settings file decides: a reload applies it in place, and what leaves it is retired.

use errandry_client::api::{TaskState, Timestamp};
use errandry_harness::mock::{Mock, reply};
use errandry_harness::{Hub, Signal, assert_contains, is_alive, until};
use serde_json::json;

/// An agent that notes its worker's process, waits for the file `go`, and answers with `word`.
fn held(name: &str, word: &str) -> String {
    let script = format!("echo $PPID >> {name}; until [ -e go ]; do sleep 0.05; done; printf {word}");
    format!("[agents.{name}]\ncommand = ['sh', '-c', '{script}']\ncan = ['work']\n")
}

async fn reload(hub: &Hub, file: &str) -> String {
    hub.write("config.toml", file);
    hub.run("reload").await.ok()
}

#[tokio::test]
async fn a_changed_agent_finishes_its_task_first_and_an_unchanged_one_is_not_touched() {
    let top = "stop_seconds = 0\n";
    let hub = Hub::prepare().config(&(top.to_owned() + &held("same", "old") + &held("changed", "old"))).launch().await;
    let running = [hub.submit("same", "x").await, hub.submit("changed", "x").await];
    let workers = [hub.pids("same", 1).await[0], hub.pids("changed", 1).await[0]];
    let queued = hub.submit("changed", "x").await;

    let file = top.to_owned() + &held("same", "old") + &held("changed", "new") + "[agents.echo]\ncommand = 'cat'";
    let said = reload(&hub, &file).await;
    assert_eq!(said, "added: agents.echo\nchanged: agents.changed\nchanged finishes its running tasks first.\n");
    assert_eq!(hub.run("ask echo hello").await.ok(), "hello");
    hub.write("go", "");
    for (id, word) in [(&running[0], "old"), (&running[1], "old"), (&queued, "new")] {
        let task = hub.settled(id).await;
        assert_eq!((task.attempt, task.output), (1, word.into()));
    }
    assert_eq!(workers.map(is_alive), [true, false]);

    // A limit is the hub's to keep, so it takes no new process.
    assert_eq!(reload(&hub, &file.replacen("can =", "rate = '9/1m'\ncan =", 1)).await, "changed: agents.same\n");
    assert_eq!(hub.client().agent("same").await.unwrap().rate.unwrap().tasks, 9);
    hub.run("ask same x").await.ok();
    assert_eq!(hub.pids("same", 2).await, [workers[0]; 2]);
    hub.run("reload").await.exits(0).says("Nothing has changed");
}

#[tokio::test]
async fn a_file_with_a_mistake_changes_nothing_also_if_only_the_hub_can_find_it() {
    let hub = Hub::prepare().config("[agents.old]\ncommand = 'cat'").launch().await;
    let good = "[resources.gpu]\ncapacity = 1\n[agents.new]\ncommand = 'cat'\n";
    let mistakes = [
        ("[agents.x]\ncomand = 'cat'", "line 6: there is no key `comand`"),
        ("[tasks]\nclaim_seconds = -1", "line 6"),
        ("[agents.x]\nmay_call = ['two words']", "line 5"),
        ("[schedules.s]\ncron = '0 2 30 2 *'\ntask = {to = 'new'}", "line 5"),
        ("[schedules.s]\nevery = '1h'\ntask = {to = 'nwe'}", "there is no agent named nwe"),
        ("[schedules.s]\nevery = '1h'\ntask = {to = 'old'}", "old is retired"),
        ("[notify]\nwebhook_env = 'NOT_SET'", "the variable NOT_SET is not set"),
        ("[notify]\ncommand = 'cat'\non = ['questions']", "The nearest is `question`"),
        ("[notify]\non = []", "either `command` or `webhook_env`"),
    ];
    for (mistake, cause) in mistakes {
        hub.write("config.toml", format!("{good}{mistake}"));
        hub.run("reload").await.exits(1).says("nothing has changed").says(cause);
        let names: Vec<_> = hub.client().agents(None).await.unwrap().into_iter().map(|agent| agent.name).collect();
        assert_eq!((json!(names), &hub.http().get("/v1/resources").await.ok()["items"]), (json!(["old"]), &json!([])));
    }
    assert_eq!(hub.run("ask old still").await.ok(), "still");
}

#[tokio::test]
async fn sighup_reloads_and_settings_that_need_a_restart_are_named() {
    let mut hub = Hub::prepare().config("[tasks]\nmax_retries = 1\nclaim_seconds = 9").launch().await;
    hub.write("config.toml", "allowed_hosts = ['a']\n[tasks]\nclaim_seconds = 9\n[agents.echo]\ncommand = 'cat'");
    hub.process().signal(Signal::HUP);
    hub.process().says("needs a restart: allowed_hosts, tasks.max_retries").await;
    assert_eq!(hub.run("ask echo hello").await.ok(), "hello");
    assert_eq!(hub.run("reload --json").await.json()["needs_restart"], json!(["allowed_hosts", "tasks.max_retries"]));

    hub.write("config.toml", "[agents");
    hub.process().signal(Signal::HUP);
    hub.process().says("not reloaded, and nothing has changed").await;
    assert_eq!(hub.run("ask echo again").await.ok(), "again");
    Hub::start().await.run("reload").await.exits(1).says("no settings file");
}

#[tokio::test]
async fn an_agent_that_leaves_is_retired_with_its_tasks_and_mail_and_gets_them_on_its_return() {
    let (stays, leaves) = ("[agents.other]\ncommand = 'cat'\n", held("slow", "done"));
    let hub = Hub::prepare().config(&format!("{stays}{leaves}")).launch().await;
    let (running, worker) = (hub.submit("slow", "x").await, hub.pids("slow", 1).await);
    let queued = hub.submit("slow", "x").await;
    hub.run("send slow kept").await.ok();
    hub.run("agent remove slow").await.exits(1).says("is in the settings file").says("errandry reload");

    assert_contains(&reload(&hub, stays).await, "retired: agents.slow");
    hub.run("ask slow x").await.exits(1).says("slow is retired");
    hub.run("ask --can work x").await.exits(1).says("there is no agent that can work");
    assert_contains(&hub.run("agent list").await.ok(), "retired");
    let seen = hub.http_as(&hub.agent("asker", &[]).await).get("/v1/agents").await;
    assert!(seen.text.contains("other") && !seen.text.contains("slow"));
    hub.write("go", "");
    assert_eq!(hub.settled(&running).await.state, TaskState::Completed);
    hub.all_dead(&worker).await;
    assert_eq!(hub.task(&queued).await.state, TaskState::Queued);
    assert_contains(&hub.run("doctor").await.ok(), "1 task queued for slow, which is retired");

    assert_eq!(reload(&hub, &format!("{stays}{leaves}")).await, "added: agents.slow\n");
    assert_eq!(hub.settled(&queued).await.output, "done".into());
    assert_contains(&hub.run("inbox --as slow").await.ok(), "kept");
    reload(&hub, stays).await;
    hub.run("agent remove slow").await.exits(0);
}

#[tokio::test]
async fn a_start_retires_what_has_left_its_own_file_and_nothing_of_another() {
    let file = "[agents.a]\ncommand = 'cat'\n[agents.b]\n[schedules.s]\nevery = '1h'\ntask = {to = 'a'}";
    let mut hub = Hub::prepare().config(file).launch().await;
    hub.agent("by-hand", &[]).await;
    hub.run("schedule remove s").await.exits(1).says("is in the settings file");
    hub.run("schedule add s --every 2h --to a x").await.exits(1).says("is in the settings file");
    hub.write("config.toml", file.replace("[agents.a]", "[agents.renamed]"));
    hub.run("reload").await.exits(1).says("a is retired");
    hub.kill().await;
    hub.write("other.toml", "[agents.c]");
    for flags in ["--config other.toml", ""] {
        let mut other = hub.spawn(format!("serve --listen 127.0.0.1:0 {flags}").trim());
        other.says("is listening").await;
        assert!(!hub.run("agent list").await.ok().contains("retired"));
        assert!(!hub.run("schedule list").await.ok().contains("retired"));
        other.kill().await;
    }

    hub.write("config.toml", "[agents.b]");
    hub.restart().await;
    hub.process().says("retired: agents.a, schedules.s").await;
    let agents = hub.client().agents(None).await.unwrap();
    assert_eq!(agents.iter().filter(|it| it.retired).map(|it| &it.name).collect::<Vec<_>>(), ["a"]);
    let schedule = hub.http().get("/v1/schedules/s").await.ok();
    assert_eq!((&schedule["retired"], &schedule["next_at"]), (&json!(true), &json!(null)));

    // A worker that is started by hand takes it back, and the file has no more say in it.
    let _worker = hub.worker("a", "cat").await;
    hub.run("reload").await.says("Nothing has changed");
    assert_eq!(hub.run("ask a back").await.ok(), "back");
    reload(&hub, file).await;
    assert!(hub.http().get("/v1/schedules/s").await.ok()["next_at"].is_string());
}

#[tokio::test]
async fn a_retired_remote_is_called_no_more_and_a_new_token_command_is_used() {
    let healthy = || Mock::runtime(async |_| reply(200, json!({"result": "done"})));
    let (leaving, staying) = (healthy().await, healthy().await);
    let stays = |token: &str| {
        format!(
            "[remotes]\ncheck_seconds = 0.05\n[agents.stays]\ninvocations = '{}'\ntoken_command = 'echo {token}'\n",
            staying.url
        )
    };
    let file = stays("first") + &format!("[agents.leaves]\ninvocations = '{}'", leaving.url);
    let hub = Hub::prepare().config(&file).launch().await;
    assert_eq!(reload(&hub, &stays("second")).await, "changed: agents.stays\nretired: agents.leaves\n");
    let checked = async |times: usize| {
        let before = staying.calls().len();
        until("the other is checked", async || staying.calls().len() >= before + times).await;
    };
    checked(5).await;
    let calls = leaving.calls().len();
    checked(10).await;
    assert_eq!(leaving.calls().len(), calls);
    assert_eq!(staying.calls().last().unwrap().header("authorization"), "Bearer second");
}

#[tokio::test]
async fn the_agents_of_a_team_that_leaves_are_retired() {
    let schedule = "[schedules.trip]\nevery = '1d'\ntask = {to = 'travel_orchestrator'}";
    let hub = Hub::prepare().config(&format!("[teams.travel]\nsample = true\n{schedule}")).launch().await;
    hub.online("travel_orchestrator").await;
    until("the schedule is set", async || hub.http().get("/v1/schedules/trip").await.status == 200).await;
    assert_contains(&hub.run("logs --agent food_specialist").await.ok(), "started");
    reload(&hub, "").await;
    let agents = hub.client().agents(None).await.unwrap();
    assert!(agents.len() == 5 && agents.iter().all(|agent| agent.retired), "{agents:?}");
}

#[tokio::test]
async fn a_secret_that_the_file_names_no_longer_is_still_withheld() {
    let hub = Hub::prepare().config("[agents.a]\ncommand = 'cat'\nsecrets = ['API_KEY']").env("API_KEY", "hunter2");
    let hub = hub.launch().await;
    reload(&hub, "[agents.b]\ncommand = 'env'").await;
    assert!(!hub.run("ask b x").await.ok().contains("API_KEY"));
}

#[tokio::test]
async fn logs_show_what_a_process_prints_and_its_restarts_without_its_secrets() {
    let script =
        "echo out $API_KEY $ERRANDRY_TOKEN; echo broken >&2; until [ -e go ]; do sleep 0.05; done; rm go; exit 3";
    let file = format!("[agents.own]\nprocess = ['sh', '-c', '{script}']\nsecrets = ['API_KEY']");
    let mut hub = Hub::prepare().config(&file).env("API_KEY", "hunter2-hunter2").launch().await;
    let following = hub.spawn("logs --agent own --follow");
    until("its lines are shown", async || following.stdout().contains("process  | broken")).await;
    hub.write("go", "");
    until("it has started again", async || following.stdout().matches("out [secret] [secret]").count() == 2).await;
    assert_contains(&following.stdout(), "ended (exit status: 3); starting it again in 500ms");
    hub.process().says("broken").await;

    hub.kill().await;
    hub.restart().await;
    assert_contains(&hub.run("logs --agent own").await.ok(), "ended (exit status: 3)");
}

#[tokio::test]
async fn a_start_applies_the_file_before_a_schedule_fires_or_a_remote_is_called() {
    let remote = Mock::runtime(async |_| reply(200, json!({"result": "done"}))).await;
    let schedule = |name: &str, input: &str, more: &str| {
        format!("[schedules.{name}]\nevery = '0.2s'\ntask = {{to = 'echo', input = '{input}'}}\n{more}\n")
    };
    let agent = "[agents.echo]\ncommand = 'cat'\n";
    let leaving = format!("[agents.leaves]\ninvocations = '{}'\n", remote.url) + &schedule("gone", "old", "");
    let file = agent.to_owned() + &leaving + &schedule("paused", "old", "") + &schedule("changed", "old", "");
    let mut hub = Hub::prepare().config(&file).launch().await;
    let names = ["gone", "paused", "changed"];
    // No run is left unfinished, to hide the next as an overlap.
    for name in names {
        hub.run(&format!("schedule pause {name}")).await.ok();
    }
    hub.run("task cancel --all").await.ok();
    for name in names {
        hub.http().put(&format!("/v1/schedules/{name}"), json!({"paused": false})).await.ok();
    }
    hub.kill().await;
    let (killed_at, calls) = (Timestamp::now(), remote.calls().len());

    hub.write(
        "config.toml",
        agent.to_owned() + &schedule("paused", "old", "paused = true") + &schedule("changed", "new", ""),
    );
    until("they are overdue", async || Timestamp::now().duration_since(killed_at).as_millis() > 200).await;
    hub.restart().await;
    until("the new one has run", async || hub.tasks().await.iter().any(|task| task.output == "new".into())).await;
    let since: Vec<_> = hub.tasks().await.into_iter().filter(|task| task.created_at > killed_at).collect();
    assert!(since.iter().all(|task| task.input == "new".into()), "{since:#?}");
    assert_eq!(remote.calls().len(), calls);
}

#[tokio::test]
async fn a_schedule_that_waits_for_its_new_agent_does_not_run_as_it_was() {
    let file = |to: &str| format!("[agents.echo]\ncommand = 'cat'\n[schedules.s]\nevery = '1h'\ntask = {{{to}}}\n");
    let hub = Hub::prepare().config(&file("to = 'echo'")).launch().await;
    let changed = file("can = ['later']") + "[agents.slow]\nprocess = ['sleep', '60']";
    assert_contains(&reload(&hub, &changed).await, "The schedule s waits");
    let is_planned = async || hub.http().get("/v1/schedules/s").await.ok()["next_at"].is_string();
    assert!(!is_planned().await);
    hub.agent("late", &["later"]).await;
    until("the schedule is set", is_planned).await;
}
