staticColumns: [store]
pivotColumn: product
aggregateType: Count
possiblePivotValues: [tea, coffee]
includeTotalColumn: true
