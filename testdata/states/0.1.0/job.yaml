input: in
output: out.jsonl
incremental: true
keep_deleted: true
hold: {time: day, delay: 1d}
steps:
  - filter: units > 0
  - require: {condition: price > 0}
  - explode: {column: product, split: +}
  - unpivot: {columns: price, values_to: price}
  - pivot:
      by: store
      on: product
      totals: both
      agg:
        - count(*), count_distinct(units), count_distinct(day), only(store) filter (where units = 7) as once
        - approx_count_distinct(units), approx_count_distinct(product), approx_count_distinct(price)
        - sum(units), avg(units), sum(price), avg(price), weighted_avg(price, units) as weighted
        - sum(cast(units as decimal(38,0)) * 900000000000000000) as wide, sum(distinct units) as distinct_units
        - min(day), max(product), median(price), quantile(units, 0.25) as quartile
        - round(stddev(price), 6) as deviation, round(variance(units), 6) as variance, round(corr(price, units), 6) as corr
        - geo_centroid(price, units) as centre, first(units), last(units), last(units order by day) as latest
        - list(units), string_agg(store, '/') as stores
