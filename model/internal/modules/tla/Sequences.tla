---- MODULE Sequences ----
Seq(S) == BUILTIN
Len(s) == BUILTIN
s \o t == BUILTIN
Append(s, e) == BUILTIN
Head(s) == BUILTIN
Tail(s) == BUILTIN
SubSeq(s, from, to) == BUILTIN
SelectSeq(s, Keep(_)) == BUILTIN
====
