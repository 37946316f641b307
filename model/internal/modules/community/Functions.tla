---- MODULE Functions ----
EXTENDS Integers, Folds

Restrict(function, keys) == [key \in keys |-> function[key]]
RestrictDomain(function, Keep(_)) == [key \in {kept \in DOMAIN function : Keep(kept)} |-> function[key]]
RestrictValues(function, Keep(_)) == RestrictDomain(function, LAMBDA key : Keep(function[key]))
IsRestriction(part, whole) == \A key \in DOMAIN part : key \in DOMAIN whole /\ part[key] = whole[key]

Range(function) == {function[key] : key \in DOMAIN function}
Pointwise(left, right, Combine(_, _)) == [key \in DOMAIN left |-> Combine(left[key], right[key])]

\* A target that the function never gives is mapped to some key.
Inverse(function, keys, targets) ==
    [target \in targets |->
        IF target \in Range(function)
        THEN CHOOSE key \in keys : function[key] = target
        ELSE CHOOSE key \in keys : TRUE]
AntiFunction(function) == BUILTIN

IsInjective(function) == BUILTIN
LOCAL Covers(function, targets) == targets \subseteq Range(function)
Injection(keys, targets) == {function \in [keys -> targets] : IsInjective(function)}
Surjection(keys, targets) == {function \in [keys -> targets] : Covers(function, targets)}
Bijection(keys, targets) == {function \in [keys -> targets] : IsInjective(function) /\ Covers(function, targets)}
ExistsInjection(keys, targets) == \E function \in [keys -> targets] : IsInjective(function)
ExistsSurjection(keys, targets) == \E function \in [keys -> targets] : Covers(function, targets)
ExistsBijection(keys, targets) == \E function \in [keys -> targets] : IsInjective(function) /\ Covers(function, targets)

FoldFunctionOnSet(Combine(_, _), start, function, keys) == BUILTIN
FoldFunction(Combine(_, _), start, function) == BUILTIN
SumFunctionOnSet(function, keys) == FoldFunctionOnSet(+, 0, function, keys)
SumFunction(function) == FoldFunction(+, 0, function)
====
