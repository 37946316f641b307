---- MODULE RealTime ----
\* Specs that extend this module load, but real time cannot be enumerated: a model must replace what it uses.
EXTENDS Reals
VARIABLE now

RTBound(A, v, earliest, latest) == BUILTIN
RTnow(v) == BUILTIN
====
