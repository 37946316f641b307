package dropin

// code is the number by which tools know one of TLC's messages.
type code int

const (
	codeGeneral code = 1000
	codeUsage   code = 1102

	codeVersion       code = 2262
	codeSearchMode    code = 2187
	codeSimulateMode  code = 2188
	codeParsingStarts code = 2220
	codeParsingEnds   code = 2219
	codeStarting      code = 2185
	codeComputingInit code = 2189
	codeInitDistinct  code = 2190
	codeInitRepeats   code = 2191
	codeProgress      code = 2200
	codeWalkProgress  code = 2209
	codeSuccess       code = 2193
	codeCounts        code = 2199
	codeWalkCounts    code = 2210
	codeDepth         code = 2194
	codeFinished      code = 2186

	codeCoverageStarts code = 2201
	codeCoverageInit   code = 2773
	codeCoverageAction code = 2772
	codeCoverageEnds   code = 2202

	codeBehaviour      code = 2121
	codeCounterExample code = 2264
	codeState          code = 2217
	codeStuttering     code = 2218
	codeBackToState    code = 2122
	codeErrorPlaces    code = 2103

	codeAssumptionFalse    code = 2104
	codeAssumptionError    code = 2105
	codePostconditionFalse code = 2404
	codePostconditionError code = 2405
	codeInitialInvariant   code = 2107
	codeInitialProperty    code = 2108
	codeInvariant          code = 2110
	codeInvariantError     code = 2111
	codeActionProperty     code = 2112
	codeActionError        code = 2113
	codeDeadlock           code = 2114
	codeLiveness           code = 2116
	codeAssertion          code = 2132

	codeParsingFailed code = 3002
	codeConfigSyntax  code = 5002
	codeNoValue       code = 2222 // for a constant
	codeConfigName    code = 2229
	codeNoInit        code = 2231
	codeSpecShape     code = 2239
)

// TLC's exit statuses.
const (
	exitSuccess        = 0
	exitUsage          = 1
	exitAssumption     = 10
	exitDeadlock       = 11
	exitSafety         = 12
	exitLiveness       = 13
	exitAssertion      = 14
	exitSpecError      = 75
	exitInvariantError = 76
	exitParsing        = 150
	exitConfig         = 151
	exitOther          = 255
)

// severity is the class of a message, as -tool numbers it.
type severity int

const (
	information severity = 0
	failure     severity = 1
	warning     severity = 3
	traceState  severity = 4
)
