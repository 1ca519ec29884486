- name: salvage of 250 acres is excluded
  ask: What is the pathway for salvage of 250 acres?
  says: is CE

- name: salvage of 251 acres is not
  tool: pathway-decision
  input: {action_type: salvage, acres: 251}
  expect: {pathway: EA}
