agent:
  name: burn_analyst
  model: gemini-flash-latest
  version: 1.0.0
  description: Burn severity from satellite images, soil burn severity, and fire perimeters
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
  seconds: 240
  memory_mb: 470
  output_kb: 4096
