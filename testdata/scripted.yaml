steps:
  - aggregate:
      by: store
      agg: |
        scripted_metric(
          'state.units = new TreeMap()',
          'state.units.merge(doc["product"].value, doc["units"].value, Long::sum)',
          'state.units',
          'states[0]'
        ) as units
  - parse_json: units
  - ingest:
      processors:
        - drop: {if: ctx.units.tea < 10}
        - set: {field: label, value: '{{store}} sold {{units.tea}} tea'}
