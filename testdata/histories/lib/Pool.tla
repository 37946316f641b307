-------------------------------- MODULE Pool --------------------------------
\* Seats, of which evict-any frees one without saying which. Keys are not independent.
CONSTANT Seats
VARIABLE taken

Init == taken = {}
Take(key) == key \in Seats \ taken /\ taken' = taken \cup {key}
EvictAny == \E seat \in taken : taken' = taken \ {seat}
List(result) == result = taken /\ UNCHANGED taken
Swap(a, b) == UNCHANGED taken
=============================================================================
