# yaml-language-server: $schema=../docs/job.schema.json
input: orders.jsonl
steps:
  - filter: status = 'paid'
  - explode: {column: items, as: item}
  - pivot:
      by: date_trunc('month', placed) as month
      on: item.product
      agg: sum(item.units * item.price)
      fill: 0
