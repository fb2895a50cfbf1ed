pivotType: Horizontal
pivotIndex: true
pivotProperties:
  - {name: MM, derivation: [jan, feb, mar]}
mapping: {TOWN: town, MONTH_NO: Pivot_index, MM: MM}
