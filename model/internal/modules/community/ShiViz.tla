---- MODULE ShiViz ----
\* For the Toolbox's trace explorer: which process took each step of a trace, and the vector clock after it.
LOCAL INSTANCE Integers
LOCAL INSTANCE Json
LOCAL INSTANCE TLC
INSTANCE Toolbox

\* A step that changes no pc counts for the process that took the one before.
RECURSIVE MoverAt(_)
LOCAL MoverAt(step) ==
    IF step = 1 THEN "--"
    ELSE LET before == _TETrace[step - 1].pc
             moved == {process \in DOMAIN before : _TETrace[step].pc[process] # before[process]}
         IN IF moved = {} THEN MoverAt(step - 1) ELSE CHOOSE process \in moved : TRUE

RECURSIVE StepsOf(_, _)
LOCAL StepsOf(process, step) ==
    IF step = 1 THEN 0 ELSE StepsOf(process, step - 1) + (IF MoverAt(step) = process THEN 1 ELSE 0)

Host == MoverAt(_TEPosition)
Clock == ToJsonObject([process \in DOMAIN _TETrace[1].pc |-> StepsOf(process, _TEPosition)])
====
