---- MODULE Blank ----
\* The context of a session that has no spec.
====
