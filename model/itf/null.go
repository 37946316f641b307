package itf

import "slices"

// NullAs returns j with the named model value in place of each null, or of j itself if it is absent.
func (j JSON) NullAs(modelValue string) JSON {
	if j.IsNull() {
		return JSON{form: formOpaque, text: modelValuePrefix + modelValue}
	}
	j.keys, j.items = slices.Clone(j.keys), slices.Clone(j.items)
	for _, parts := range [][]JSON{j.keys, j.items} {
		for i := range parts {
			parts[i] = parts[i].NullAs(modelValue)
		}
	}
	return j
}
