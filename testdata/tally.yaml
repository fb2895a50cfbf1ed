input: visits/
output: tally.csv
incremental: true
collection:
  id: pages
  stamps: today() as updated
  append: true
steps:
  - aggregate: {by: page, agg: count(*)}
