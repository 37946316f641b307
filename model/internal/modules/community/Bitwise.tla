---- MODULE Bitwise ----
LOCAL INSTANCE Integers

a & b == BUILTIN
a | b == BUILTIN
a ^^ b == BUILTIN
Not(number) == BUILTIN
shiftR(number, places) == BUILTIN
====
