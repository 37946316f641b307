package memo

import (
	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/model/tla"
)

type driver struct {
	memo    Memo
	readers map[string]*checker.Goroutine
}

func drive(*checker.Env) (checker.Driver, error) {
	return &driver{readers: map[string]*checker.Goroutine{}}, nil
}

func (d *driver) Do(action tla.Action) error {
	switch action.Name {
	case "Set":
		d.memo.Set(action.Arg("value").Int())
		return nil
	case "Look":
		name := action.Arg("r").Text()
		reader := checker.Go(name, func() { d.memo.Get() })
		d.readers[name] = reader
		if err := reader.RunTo(checker.AtLock); err != nil {
			return err
		}
		return reader.RunTo(checker.AtLock) // through the first lock, up to the second
	case "Store":
		return d.readers[action.Arg("r").Text()].RunTo()
	}
	return checker.ErrUnknownAction
}

func (d *driver) Observe() (tla.State, error) {
	input, result := d.memo.Peek()
	return tla.State{"input": tla.Int(input), "result": tla.Int(result)}, nil
}
