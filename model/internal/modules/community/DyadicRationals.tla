---- MODULE DyadicRationals ----
\* A fraction whose denominator is a power of two, as a record with the fields num and den.
LOCAL INSTANCE FiniteSets
LOCAL INSTANCE Integers
LOCAL INSTANCE Sequences
LOCAL INSTANCE FiniteSetsExt
LOCAL INSTANCE TLC

LOCAL Reduce(fraction) == BUILTIN

IsDyadicRational(fraction) == fraction.den \in {2 ^ power : power \in 0..62}
Zero == [num |-> 0, den |-> 1]
One == [num |-> 1, den |-> 1]

Add(left, right) ==
    LET common == IF left.den > right.den THEN left.den ELSE right.den
        Scaled(fraction) == fraction.num * (common \div fraction.den)
    IN IF left = Zero THEN right ELSE Reduce([num |-> Scaled(left) + Scaled(right), den |-> common])
Half(fraction) == Reduce([num |-> fraction.num, den |-> 2 * fraction.den])

PrettyPrint(fraction) ==
    CASE fraction = Zero -> "0"
      [] fraction = One -> "1"
      [] OTHER -> ToString(fraction.num) \o "/" \o ToString(fraction.den)
====
