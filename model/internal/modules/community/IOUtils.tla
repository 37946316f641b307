---- MODULE IOUtils ----
LOCAL INSTANCE TLC
LOCAL INSTANCE Integers
LOCAL INSTANCE Sequences
LOCAL INSTANCE SequencesExt

IOSerialize(content, path, compressed) == BUILTIN
IODeserialize(path, compressed) == BUILTIN
Serialize(content, path, settings) == BUILTIN
Deserialize(path, settings) == BUILTIN

IOExec(words) == BUILTIN
IOEnvExec(environment, words) == BUILTIN
IOExecTemplate(templates, fillings) == BUILTIN
IOEnvExecTemplate(environment, templates, fillings) == BUILTIN
IOEnv == BUILTIN

atoi(digits) == BUILTIN
zeroPadN(number, size) ==
    LET RECURSIVE Padded(_)
        Padded(digits) == IF Len(digits) >= size THEN digits ELSE Padded("0" \o digits)
    IN Padded(ToString(number))
====
