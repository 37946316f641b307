---- MODULE TLCExt ----
LOCAL INSTANCE TLC

AssertEq(a, b) == IF a = b THEN TRUE ELSE Print(<<"AssertEq failed", a, b>>, FALSE)
AssertError(message, expression) == BUILTIN
TLCGetOrDefault(register, default) == BUILTIN
TLCGetAndSet(register, Combine(_, _), value, default) ==
    CHOOSE old \in {TLCGetOrDefault(register, default)} : TLCSet(register, Combine(old, value))
Trace == BUILTIN
CounterExample == BUILTIN
ToTrace(counterexample) == BUILTIN
TLCModelValue(name) == BUILTIN
TLCDefer(expression) == BUILTIN
TLCNoOp(value) == value
\* TLC asks its user whether to go on when the condition is false. With nobody to ask, every successor is taken.
PickSuccessor(condition) == TRUE
TLCCache(expression, key) == expression
TLCFP(value) == BUILTIN
TLCEvalDefinition(name) == BUILTIN
====
