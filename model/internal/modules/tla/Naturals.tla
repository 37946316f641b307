---- MODULE Naturals ----
Nat == BUILTIN
a + b == BUILTIN
a - b == BUILTIN
a * b == BUILTIN
a ^ b == BUILTIN
a < b == BUILTIN
a > b == BUILTIN
a <= b == BUILTIN
a >= b == BUILTIN
a % b == BUILTIN
a \div b == BUILTIN
a .. b == BUILTIN
====
