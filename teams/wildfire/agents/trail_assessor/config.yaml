agent:
  name: trail_assessor
  model: gemini-flash-latest
  version: 1.0.0
  description: Trail damage, closures and repair priorities, from a survey
  role: specialist

runtime:
  type: errandry
  environment: local
  handler: wildfire/specialist
  concurrency: 4

skills:
  enabled: true
  paths: [./skills]

sandbox:
  seconds: 60
  output_kb: 8192
