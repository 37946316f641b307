---- MODULE Toolbox ----
_TETrace == BUILTIN
_TEPosition == BUILTIN
====
