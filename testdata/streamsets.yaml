fieldToPivot: /items
copyAllFields: false
onRecordError: Stop Pipeline
