---- MODULE TLAPS ----
\* The names of the proof system's back ends occur only in proofs, which are skipped.
====
