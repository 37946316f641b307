---- MODULE CSV ----
LOCAL INSTANCE TLC
LOCAL INSTANCE Integers

CSVWrite(template, values, path) == BUILTIN
CSVWriteRecord(record, separator, withHeading, path) == BUILTIN
CSVRead(columns, separator, path) == BUILTIN
CSVRecords(path) == BUILTIN
====
