package itf

import "slices"

// NullAs returns j with the named model value in place of each null, or of j itself if it is absent.
func (j JSON) NullAs(modelValue string) JSON {
	if j.IsNull() {
		return JSON{form: formOpaque, text: modelValuePrefix + modelValue, name: j.name}
	}
	j.items = slices.Clone(j.items)
	for i := range j.items {
		j.items[i] = j.items[i].NullAs(modelValue)
	}
	return j
}
