---- MODULE Integers ----
EXTENDS Naturals
Int == BUILTIN
-. a == BUILTIN
====
