---- MODULE Reals ----
EXTENDS Integers
Real == BUILTIN
a / b == BUILTIN
Infinity == BUILTIN
====
