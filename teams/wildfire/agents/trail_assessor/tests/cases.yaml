- name: a destroyed bridge closes a trail
  tool: closure-decision
  input: {damage_points: [{type: BRIDGE_FAILURE, severity: 5}, {type: SIGNAGE, severity: 1}]}
  expect: {closure_decisions: [{closure_status: CLOSED}]}
