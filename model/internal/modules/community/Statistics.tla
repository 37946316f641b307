---- MODULE Statistics ----
EXTENDS Naturals

ChiSquare(predicted, observed, significance) == BUILTIN
====
