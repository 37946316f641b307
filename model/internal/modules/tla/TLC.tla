---- MODULE TLC ----
Print(message, value) == BUILTIN
PrintT(message) == BUILTIN
Assert(condition, message) == BUILTIN
JavaTime == BUILTIN
TLCGet(register) == BUILTIN
TLCSet(register, value) == BUILTIN
key :> value == BUILTIN
f @@ g == BUILTIN
Permutations(S) == BUILTIN
SortSeq(s, Before(_, _)) == BUILTIN
RandomElement(S) == BUILTIN
Any == BUILTIN
ToString(value) == BUILTIN
TLCEval(value) == BUILTIN
====
