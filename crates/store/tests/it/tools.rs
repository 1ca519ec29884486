//! Where a tool call by capability goes.

use errandry_core::Code;
use errandry_core::agent::{Tool, Update};
use errandry_core::task::{self, Request, Routing};
use errandry_simulation::world::*;

fn offer(world: &World, agent: &str, tools: &[&str]) {
    let tool = |name: &&str| Tool { name: (*name).into(), description: None, input_schema: None, idempotent: false };
    let (tools, capabilities) = (Some(tools.iter().map(tool).collect()), Some(parsed(&["review"])));
    world.set(agent, Update { tools, capabilities, ..Update::default() });
}

fn call(tool: &str) -> Request {
    Request { tool: Some(tool.into()), ..can(&["review"]) }
}

#[test]
fn only_an_agent_that_lists_the_tool_gets_the_call() {
    let world = World::new();
    offer(&world, "alpha", &["lint"]);
    offer(&world, "beta", &["format"]);
    offer(&world, "gamma", &[]);
    let id = world.submit(call("lint"));
    offer(&world, "newcomer", &["format"]);

    for other in ["beta", "gamma", "newcomer"] {
        assert_eq!((world.claim(other, 9), world.chat_inbox(other).ready_tasks), (vec![], 0), "{other}");
    }
    let taking = world.write(move |step| {
        let task = caller("operator").task(step.tx, id)?;
        task::take_one(step, &caller("beta"), task, true)
    });
    assert_eq!(code(taking), Code::WrongState);
    assert_eq!(world.claim("alpha", 9), [id]);
}

#[test]
fn a_tool_that_nobody_lists_goes_to_an_agent_that_lists_none() {
    let world = World::new();
    offer(&world, "alpha", &["lint"]);
    let id = world.submit(call("translate"));
    assert_eq!((world.claim("alpha", 9), world.claim("beta", 9)), (vec![], vec![id]));

    offer(&world, "beta", &["format"]);
    assert_eq!(code(world.try_submit("asker", plain(call("translate")))), Code::UnknownTool);
}

#[test]
fn a_fanout_to_all_that_are_capable_leaves_out_those_without_the_tool() {
    let world = World::new();
    offer(&world, "alpha", &["lint"]);
    offer(&world, "beta", &["format"]);
    for agent in ["alpha", "beta"] {
        world.claim(agent, 1);
    }
    let routing = Routing::Each { can: parsed(&["review"]), team: None, quorum: None };
    let id = world.submit(Request { routing, ..call("lint") });
    let agents: Vec<_> = world.view(id).branches.into_iter().map(|branch| branch.task.agent.unwrap()).collect();
    assert_eq!(agents, [name("alpha")]);
}
