package main

import (
	"go/types"
	"slices"
)

// sharedMethods are those of the atomic types, sync.Map and the locks, which may stand behind an interface or a type parameter.
var sharedMethods = []string{
	"Add", "And", "Clear", "CompareAndDelete", "CompareAndSwap", "Delete", "Load",
	"LoadAndDelete", "LoadOrStore", "Or", "Store", "Swap", "TryLock", "TryRLock",
}

// operationOf names a function through which goroutines share something with no data race, as in "Mutex.Lock".
// For anything else it returns "".
func operationOf(object types.Object) string {
	function, ok := object.(*types.Func)
	if !ok || function.Pkg() == nil || function.Signature().Variadic() {
		return ""
	}
	name := function.Name()
	if receiver := function.Signature().Recv(); receiver != nil {
		if types.IsInterface(receiver.Type()) {
			return interfaceOperation(function)
		}
		name = typeName(receiver.Type()) + "." + name
	}

	switch function.Pkg().Path() {
	case "sync/atomic":
		return "atomic." + name
	case "sync":
		if name != function.Name() && name != "RWMutex.RLocker" {
			return name
		}
	case "time":
		if slices.Contains([]string{"Timer.Stop", "Timer.Reset", "Ticker.Stop", "Ticker.Reset"}, name) {
			return name
		}
	case "os":
		if mayFail(function) { // as all do that use a file
			return "os." + name
		}
	case "expvar":
		return "expvar." + name
	}
	return ""
}

func interfaceOperation(method *types.Func) string {
	locks := method.Name() == "Lock" || method.Name() == "RLock"
	switch {
	case locks && method.Signature().Params().Len() == 0:
		return "Locker." + method.Name()
	case slices.Contains(sharedMethods, method.Name()) && !mayFail(method):
		return "call of " + method.Name()
	}
	return ""
}

func mayFail(function *types.Func) bool {
	results := function.Signature().Results()
	return results.Len() > 0 && results.At(results.Len()-1).Type() == types.Universe.Lookup("error").Type()
}

func typeName(receiver types.Type) string {
	if pointer, ok := receiver.(*types.Pointer); ok {
		receiver = pointer.Elem()
	}
	if named, ok := receiver.(*types.Named); ok {
		return named.Obj().Name()
	}
	return ""
}
