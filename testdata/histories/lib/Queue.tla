------------------------------- MODULE Queue -------------------------------
EXTENDS Sequences

VARIABLE items

Init == items = <<>>

Enqueue(value) == items' = Append(items, value)

Dequeue(result) == items # <<>> /\ result = Head(items) /\ items' = Tail(items)

DequeueUnknown == items # <<>> /\ items' = Tail(items)
=============================================================================
