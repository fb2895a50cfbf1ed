input: visits/
output: by_page.csv
incremental: true
steps:
  - pivot: {by: page, on: day}
