agent:
  name: coordinator
  model: gemini-flash-latest
  version: 1.0.0
  description: Answers questions about a burned area with one briefing from four specialists, and ranks several fires
  role: orchestrator
  signs_as: recovery_coordinator
  calls: [burn_analyst, trail_assessor, cruising_assistant, nepa_advisor]

runtime:
  type: errandry
  environment: local
  handler: wildfire/coordinator
  concurrency: 16

skills:
  enabled: true
  paths: [./skills]

limits:
  delegation_seconds: 600

sandbox:
  seconds: 120
  memory_mb: 1024
