- name: it asks two specialists at once
  ask: Which trails must close, and how much timber is there?
  files: [../../sample/invented-trails.csv, ../../sample/invented-cruise.csv]
  says: Recovery briefing

- name: it ranks fires
  ask: Which fire comes first?
  files: [../../sample/invented-fires.csv]
  says: Invented Gulch ranks first
