---- MODULE Json ----
ToJson(value) == BUILTIN
ToJsonArray(value) == BUILTIN
ToJsonObject(value) == BUILTIN
JsonSerialize(path, value) == BUILTIN
JsonDeserialize(path) == BUILTIN
ndJsonSerialize(path, value) == BUILTIN
ndJsonDeserialize(path) == BUILTIN
====
