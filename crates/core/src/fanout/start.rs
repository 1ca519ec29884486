//! Deciding a fan-out's branches, and starting them.

use serde::{Deserialize, Serialize};

use super::{BranchSlot, Tally};
use crate::name::listed;
use crate::plan::{Graph, StepStates};
use crate::policy::{BRANCHES, COPIED_BYTES, FILE_SHARES};
use crate::task::{Branch, Origin, Parent, Request, Resolver, Route, Routing, Target, Task, create, describe, draft};
use crate::{Capability, Code, Error, Json, Name, Result, Step, Team};

/// The branches of a fan-out that is not stored yet. Every target in it, fallbacks included, has been checked.
pub(crate) struct Layout {
    pub legs: Vec<Leg>,
    /// Empty unless it is a plan.
    pub graph: Graph,
    tally: Tally,
}

/// One task of one branch.
#[derive(Serialize, Deserialize)]
pub(crate) struct Leg {
    pub slot: BranchSlot,
    pub request: Request,
    pub route: Route,
    /// `None` shares the fan-out's.
    pub input: Option<Json>,
}

pub(crate) fn lay_out(step: &mut Step<'_>, resolver: &mut Resolver, request: &Request) -> Result<Layout> {
    let (found, skipped);
    let (mut graph, is_plan) = (Graph::default(), matches!(request.routing, Routing::Steps(_)));
    let (branches, quorum) = match &request.routing {
        Routing::Branches { branches, quorum } => {
            skipped = Vec::new();
            (branches, *quorum)
        }
        Routing::Steps(steps) => {
            (graph, skipped) = (Graph::of(steps)?, Vec::new());
            (steps, None)
        }
        Routing::Each { can, team, quorum } => {
            (found, skipped) = online_branches(step, resolver, can, team.as_ref(), request.tool.as_deref())?;
            (&found, *quorum)
        }
        Routing::One(_) => return Code::Invalid.because("a fan-out needs `can` or `branches`").into(),
    };
    let count = branches.len();
    if count > BRANCHES {
        return Code::LimitExceeded
            .because(format!("this fan-out has {count} branches, and the limit is {BRANCHES}"))
            .into();
    }
    if let Some(quorum) = quorum.filter(|quorum| *quorum as usize > count) {
        let code = if skipped.is_empty() { Code::Invalid } else { Code::NoAgentOnline };
        let offline = if skipped.is_empty() { String::new() } else { format!("; offline: {}", listed(&skipped)) };
        return code.because(format!("quorum: {quorum} is more than the {count} branches{offline}")).into();
    }
    check_files(branches, request)?;
    check_copies(branches, request)?;
    let legs = (0..).zip(branches).map(|(index, branch)| match first_leg(step, resolver, request, index, branch) {
        Err(Error::Refused(refusal)) if is_plan => refusal.at(&format!("steps[{index}]")).into(),
        leg => leg,
    });
    let steps = is_plan.then(|| StepStates::new(count));
    Ok(Layout {
        legs: legs.collect::<Result<_>>()?,
        graph,
        tally: Tally { branches: count as u32, quorum, skipped, steps, ..Tally::default() },
    })
}

/// Each branch gets a share of each of its files.
pub(crate) fn check_files(branches: &[Branch], fanout: &Request) -> Result<()> {
    let shares = branches.iter().map(|branch| branch.files.as_ref().unwrap_or(&fanout.files).len()).sum::<usize>();
    if shares <= FILE_SHARES {
        return Ok(());
    }
    Code::LimitExceeded
        .because(format!("files: the branches have {shares} together, and the limit is {FILE_SHARES}"))
        .suggest("pack the files into one archive, or split the fan-out")
        .into()
}

/// A branch stores its own copy of the fan-out's metadata, and each fallback one of its branch's input.
fn check_copies(branches: &[Branch], fanout: &Request) -> Result<()> {
    let size = |json: &Option<Json>| json.as_ref().map_or(0, Json::bytes);
    let copied = |branch: &Branch| {
        let heirs = branch.fallbacks.iter().filter(|fallback| fallback.input.is_none()).count() as u64;
        heirs * size(&branch.input) + if branch.metadata.is_none() { size(&fanout.metadata) } else { 0 }
    };
    let bytes = branches.iter().map(copied).sum::<u64>();
    if bytes <= COPIED_BYTES {
        return Ok(());
    }
    Code::LimitExceeded
        .because(format!("branches and fallbacks would inherit {bytes} bytes, and the limit is {COPIED_BYTES}"))
        .suggest("give a large input to the fan-out itself, whose branches share it")
        .into()
}

/// A branch for each capable agent that is online and has the tool, the caller aside, and the names of those that are
/// offline.
fn online_branches(
    step: &mut Step<'_>,
    resolver: &mut Resolver,
    can: &[Capability],
    team: Option<&Team>,
    tool: Option<&str>,
) -> Result<(Vec<Branch>, Vec<Name>)> {
    let (mut branches, mut skipped) = (Vec::new(), Vec::new());
    let capable = resolver.capable(step, can, team, usize::MAX)?;
    let names: Vec<_> = capable.iter().map(|agent| agent.name.clone()).collect();
    let tool = tool.map(|tool| resolver.tools.wanted(step.tx, &names, tool)).transpose()?;
    for agent in capable {
        if let Some(tool) = &tool
            && !resolver.tools.offers(step.tx, &agent.name, tool)?
        {
            continue;
        }
        match agent.is_online(step.now.wall, step.policy) {
            _ if agent.name == resolver.caller.name => {}
            true => branches.push(Branch::new(agent.name.to_string(), Target::To(agent.name))),
            false if skipped.len() < BRANCHES => skipped.push(agent.name),
            false => {}
        }
    }
    if branches.is_empty() {
        let offline =
            if skipped.is_empty() { "but the caller".into() } else { format!("(offline: {})", listed(&skipped)) };
        return Code::NoAgentOnline
            .because(format!("no agent {} is online {offline}", describe(can, team)))
            .suggest("start a worker, or address the agents by name, which waits for them")
            .into();
    }
    Ok((branches, skipped))
}

fn first_leg(
    step: &mut Step<'_>,
    resolver: &mut Resolver,
    fanout: &Request,
    index: u32,
    branch: &Branch,
) -> Result<Leg> {
    let tool = branch.tool.clone().or_else(|| fanout.tool.clone()).filter(|_| !branch.approval);
    let allow_unmatched = branch.allow_unmatched || fanout.allow_unmatched;
    let resources = if branch.resources.is_empty() { &fanout.resources } else { &branch.resources };
    let call = tool.as_deref().map(|tool| (tool, branch.unfit.as_slice()));
    let route = resolver.resolve(step, &branch.target, call, allow_unmatched)?.needing(step, resources)?;
    route.admit(step)?;

    let mut fallbacks = Vec::new();
    for fallback in &branch.fallbacks {
        let mut fallback = fallback.clone();
        fallback.tool = fallback.tool.or_else(|| tool.clone());
        let call = fallback.tool.as_deref().map(|tool| (tool, fallback.unfit.as_slice()));
        let route = resolver.resolve(step, &fallback.target, call, allow_unmatched)?;
        let route = route.needing(step, resources)?;
        fallback.input = fallback.input.or_else(|| branch.input.clone());
        fallbacks.push((fallback, route));
    }
    let slot = BranchSlot {
        index,
        name: branch.name.clone(),
        has_fallback: !fallbacks.is_empty(),
        is_approval: branch.approval,
        ..BranchSlot::default()
    };
    let request = Request {
        return_to: None,
        routing: Routing::One(branch.target.clone()),
        tool,
        unfit: branch.unfit.clone(),
        files: branch.files.as_ref().unwrap_or(&fanout.files).clone(),
        checkout: fanout.checkout.clone(),
        parent_worktree: fanout.parent_worktree,
        earlier_changes: Vec::new(),
        schedule: None,
        not_before: fanout.not_before,
        budget: None,
        thread: None,
        labels: branch.labels.clone(),
        metadata: branch.metadata.as_ref().or(fanout.metadata.as_ref()).cloned(),
        priority: branch.priority,
        deadline: branch.deadline,
        attempt_timeout: branch.attempt_timeout.or(fanout.attempt_timeout),
        max_retries: branch.max_retries.or(fanout.max_retries),
        resources: resources.clone(),
        name: None,
        notify: false,
        reentrant: fanout.reentrant,
        allow_unmatched,
        unattended: fanout.unattended,
        fallbacks,
    };
    Ok(Leg { slot, request, route, input: branch.input.clone() })
}

impl Layout {
    /// Makes a draft into the fan-out of these branches.
    pub fn describe(&self, fanout: &mut Task) {
        fanout.tally = Some(self.tally.clone());
        fanout.has_children = true;
        fanout.descendants = self.legs.iter().map(|leg| 1 + leg.request.fallbacks.len() as u32).sum();
    }

    /// Each with whether its target may be unknown.
    pub fn routes(&self) -> impl Iterator<Item = (&Route, bool)> {
        self.legs.iter().map(|leg| (&leg.route, leg.request.allow_unmatched))
    }

    pub fn start(self, step: &mut Step<'_>, fanout: &Task, input: &Json) -> Result<()> {
        self.legs.into_iter().try_for_each(|leg| leg.start(step, fanout, input.bytes()).map(drop))
    }
}

impl Leg {
    /// A branch may use all of the fan-out's time: putting the answers together takes none.
    /// `shared_bytes` is the size of the fan-out's input, or more.
    pub fn start(self, step: &mut Step<'_>, fanout: &Task, shared_bytes: u64) -> Result<Task> {
        let level = fanout.parent.map_or(0, |parent| parent.level);
        let origin = Origin {
            parent: Some(Parent { id: fanout.id, attempt: 0, root: fanout.root(), level }),
            latest: fanout.deadline_at,
            ..Origin::below(fanout, &fanout.from)
        };
        // A step's worktree starts from the steps before it, and so cannot go on from an earlier plan's.
        let own_name =
            if fanout.is_plan() { Some(format!("{} {}", fanout.id, self.slot.index)) } else { self.own_name() };
        let mut task = Task {
            branch: Some(self.slot),
            rejoined_by: fanout.rejoined_by.clone(),
            joined: fanout.joined.clone(),
            large_bytes: if self.input.is_none() { shared_bytes.min(fanout.large_bytes) } else { 0 },
            ..draft(step, origin, &self.request, Some(self.route))?
        };
        own_name.into_iter().for_each(|name| task.move_to_side_session(&name));
        task.files.extend(self.request.earlier_changes.iter().filter_map(|earlier| earlier.patch));
        create(step, &mut task, &self.request, self.input).map(|()| task)
    }

    /// The branch's name, unless that only repeats its target.
    fn own_name(&self) -> Option<String> {
        let of_target = match &self.request.routing {
            Routing::One(Target::To(name)) => name.to_string(),
            Routing::One(Target::Can { all, .. }) => all.iter().map(Capability::as_str).collect::<Vec<_>>().join("+"),
            Routing::Each { .. } | Routing::Branches { .. } | Routing::Steps(_) => String::new(),
        };
        Some(self.slot.name.clone()).filter(|name| !name.eq_ignore_ascii_case(&of_target))
    }
}
