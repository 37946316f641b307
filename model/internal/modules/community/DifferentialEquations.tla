---- MODULE DifferentialEquations ----
\* Specs that extend this module load, but real numbers cannot be enumerated: a model must replace Integrate.
LOCAL INSTANCE Reals
LOCAL INSTANCE Sequences

Integrate(equation, from, to, initialValues) == BUILTIN
====
