package tla

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	fieldName = regexp.MustCompile(`^\w*[A-Za-z]\w*$`)
	escapes   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\r", `\r`, "\f", `\f`)
)

// String writes the value as a TLA+ expression.
func (v Value) String() string {
	var out strings.Builder
	v.write(&out)
	return out.String()
}

func (v Value) write(out *strings.Builder) {
	switch v.kind {
	case KindNone:
		out.WriteString("?")
	case KindBool:
		out.WriteString(strings.ToUpper(strconv.FormatBool(v.Bool())))
	case KindInt:
		out.WriteString(strconv.FormatInt(v.number, 10))
	case KindString:
		out.WriteString(`"` + escapes.Replace(v.text) + `"`)
	case KindModelValue, KindSymbolic:
		out.WriteString(v.text)
	case KindSet:
		v.writeList(out, "{", ", ", "}", func(i int) { v.keys[i].write(out) })
	case KindFunction:
		v.writeFunction(out)
	}
}

func (v Value) writeFunction(out *strings.Builder) {
	switch {
	case v.IsSeq():
		v.writeList(out, "<<", ", ", ">>", func(i int) { v.images[i].write(out) })
	case v.hasFieldNames():
		v.writeList(out, "[", ", ", "]", func(i int) {
			out.WriteString(v.keys[i].text + " |-> ")
			v.images[i].write(out)
		})
	default:
		v.writeList(out, "(", " @@ ", ")", func(i int) {
			v.keys[i].write(out)
			out.WriteString(" :> ")
			v.images[i].write(out)
		})
	}
}

func (v Value) hasFieldNames() bool {
	for _, key := range v.keys {
		if key.kind != KindString || !fieldName.MatchString(key.text) {
			return false
		}
	}
	return true
}

func (v Value) writeList(out *strings.Builder, opening, separator, closing string, item func(int)) {
	out.WriteString(opening)
	for i := range v.keys {
		if i > 0 {
			out.WriteString(separator)
		}
		item(i)
	}
	out.WriteString(closing)
}
