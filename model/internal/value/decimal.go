package value

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
)

// A decimal is a number from a data file that is no 64-bit integer. A spec can carry
// it along, but it is an error to compute with it or to compare it with an integer.

// Decimal returns the decimal that is written so.
func (h *Heap) Decimal(text string) ID {
	if !isDecimalName(text) {
		text = strings.Replace(strings.ToLower(text), "e", "e+", 1) // 1e30 could be a model value's name
	}
	return h.box(formDecimal, h.String(text))
}

func (h *Heap) decimalText(decimal ID) string { return h.text(h.Items(decimal)[0]) }

// approximate is enough to tell decimals apart: 1.5 and 1.50 are not, and neither are two that round to one number.
func (h *Heap) approximate(decimal ID) float64 {
	number, _ := parseNumber(h.decimalText(decimal))
	return number
}

// parseNumber reads 0.5, 5e-1 or 1/2. One that is too large gives an infinity.
func parseNumber(text string) (number float64, isNumber bool) {
	numerator, denominator, isRatio := strings.Cut(text, "/")
	number, err := strconv.ParseFloat(numerator, 64)
	if isRatio && !errors.Is(err, strconv.ErrSyntax) {
		var divisor float64
		divisor, err = strconv.ParseFloat(denominator, 64)
		number /= divisor
	}
	return number, !errors.Is(err, strconv.ErrSyntax)
}

// isDecimalName reports whether a name is a number, and no identifier. Outside the engine, a decimal is a model value of such a name.
func isDecimalName(name string) bool {
	_, isNumber := parseNumber(name)
	isIdentifier := !strings.ContainsAny(name, ".+-") && strings.ContainsFunc(name, unicode.IsLetter)
	return isNumber && !isIdentifier
}
