agent:
  name: nepa_advisor
  model: gemini-flash-latest
  version: 1.0.0
  description: NEPA pathways, documents and timelines, and the text of PDFs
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
  read: [rules.toml]
