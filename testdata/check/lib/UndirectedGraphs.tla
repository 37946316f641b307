---- MODULE UndirectedGraphs ----
\* A placeholder: the engine has its own version.
ConnectedComponents(g) == TRUE
====
