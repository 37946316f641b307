package standard

import (
	"math"
	"strconv"

	"github.com/lockstep/lockstep/model/internal/value"
)

// chiSquare takes expected frequencies, observed counts and a significance level as a string.
// It holds unless Pearson's test rejects, at that level, that the counts come from those frequencies.
func chiSquare(c *Call, a Operands) value.ID {
	expected, expectedTotal := c.frequencies(a[0])
	observed, observedTotal := c.frequencies(a[1])
	if len(expected) < 2 || len(expected) != len(observed) {
		value.Failf("ChiSquare needs two functions of one size, at least 2, but they have %d and %d values", len(expected), len(observed))
	}
	level, err := strconv.ParseFloat(c.AsString(a[2]), 64)
	if err != nil || math.IsNaN(level) || level <= 0 || level > 0.5 {
		value.Failf("the significance level %s is not a number above 0 and at most 0.5", c.Show(a[2]))
	}
	statistic := 0.0
	for i, frequency := range expected {
		if frequency == 0 || observedTotal == 0 {
			value.Failf("ChiSquare needs each expected frequency, and some observed count, to be above 0")
		}
		scaled := frequency * observedTotal / expectedTotal
		statistic += (observed[i] - scaled) * (observed[i] - scaled) / scaled
	}
	return value.Bool(chiSquareTail(statistic, len(expected)-1) >= level)
}

func (c *Call) frequencies(function value.ID) (counts []float64, total float64) {
	for _, result := range c.results(function) {
		count := float64(c.count(result))
		counts = append(counts, count)
		total += count
	}
	return counts, total
}

// chiSquareTail is the chance of at least this statistic. It has a closed form for 0 and 1
// degrees of freedom, and each two more add one term.
func chiSquareTail(statistic float64, degrees int) float64 {
	if statistic == 0 {
		return 1
	}
	half, tail := statistic/2, 0.0
	if degrees%2 == 1 {
		tail = math.Erfc(math.Sqrt(half))
	}
	for reached := degrees % 2; reached < degrees; reached += 2 {
		power := float64(reached) / 2
		logGamma, _ := math.Lgamma(power + 1)
		tail += math.Exp(power*math.Log(half) - half - logGamma)
	}
	return tail
}
