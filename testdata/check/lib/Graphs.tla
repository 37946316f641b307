---- MODULE Graphs ----
\* A placeholder: the engine has its own version.
AreConnectedIn(m, n, g) == TRUE
====
