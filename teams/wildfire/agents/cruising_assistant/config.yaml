agent:
  name: cruising_assistant
  model: gemini-flash-latest
  version: 1.0.0
  description: Timber volume, cruise design and salvage windows, and summaries of CSV and XLSX sheets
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
  seconds: 120
  memory_mb: 1024
  output_kb: 4096
