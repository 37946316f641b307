package pluscal

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model/internal/source"
)

// layOut makes a file of a sketch, in which | ends a line and words in capitals stand for common parts.
// OLD sets x to 1 and NEW sets it to 5. STORED is the translation of OLD with its markers, and BODY is that without them.
func layOut(t *testing.T, sketch string) string {
	t.Helper()
	const algorithm = "--algorithm A { variable x = 0; { a: x := %d } }"
	translated, _ := mustUpdate(t, inModule(fmt.Sprintf(algorithm, 1)))
	stored := translated[strings.Index(translated, `\* BEGIN`):strings.Index(translated, "\n====")]
	return strings.NewReplacer(
		"|", "\n", "HEAD", "---- MODULE M ----", "OLD", fmt.Sprintf(algorithm, 1), "NEW", fmt.Sprintf(algorithm, 5),
		"STORED", stored, "BODY", stored[strings.Index(stored, "\n")+1:strings.LastIndex(stored, "\n")],
		"BEGIN", beginMarker, "END", endMarker,
	).Replace(sketch)
}

func eachLineBreak(t *testing.T, name, sketch string, test func(t *testing.T, file *source.File)) {
	t.Helper()
	for _, newLine := range []string{"\n", "\r\n", "\r"} {
		t.Run(fmt.Sprintf("%s %q", name, newLine), func(t *testing.T) {
			test(t, &source.File{Path: "M.tla", Text: strings.ReplaceAll(layOut(t, sketch), "\n", newLine)})
		})
	}
}

// In each of these files, NEW is what is checked and stored, and the word Keep survives.
func TestTheRightAlgorithmGoesToTheRightPlace(t *testing.T) {
	for name, c := range map[string]struct{ sketch, note string }{
		"a copy above":               {`Keep|(* OLD *)|HEAD|(* NEW *)|STORED|====`, "not in a (* comment *) of the module"},
		"a copy below":               {`HEAD|(* NEW *)|STORED|====|(* OLD *)|\* BEGIN|Keep|\* END`, "not in a (* comment *) of the module"},
		"the only one is below":      {`HEAD|STORED|====|Keep|NEW`, "translated, from outside the module"},
		"markers below":              {`HEAD|(* NEW *)|====|\* BEGIN|Keep|\* END`, "no stored translation"},
		"markers in the next module": {`HEAD|(* NEW *)| ====|HEAD|\* BEGIN|Keep == 1|\* END|====`, "has no --algorithm"},
		"markers in a nested module": {`HEAD|HEAD|\* BEGIN|Keep == 1|\* END|====|(* NEW *)|====`, "has no --algorithm"},
		"markers in a comment":       {`HEAD|(* NEW|\* BEGIN|Keep|\* END|*)|====`, "no stored translation"},
		"one-line block markers":     {`HEAD|(* NEW *)|(* BEGIN *)|(* END Keep *)|====`, "no stored translation"},
		"an indented footer":         {`HEAD|(* OLD *)| ====|Keep|HEAD|(* NEW *)|====`, "no stored translation"},
		"a footer in a comment":      {`HEAD|(* NEW|==== Keep *)|STORED|====`, "out of date"},
		"a string":                   {`HEAD|Keep == "(* OLD"|(* NEW *)|STORED|====`, "out of date"},
		"prose on markers":           {`HEAD|\* BEGIN is below|Keep == 1|(* NEW *)|STORED|\* BEGIN is above|====`, "out of date"},
		"prose above":                {`Keep the --algorithm with process sets|HEAD|(* NEW *)|STORED|====`, "out of date"},
		"prose in a comment":         {`HEAD|(* Keep --fair algorithm to define it *)|(* NEW *)|STORED|====`, "out of date"},
		"prose on options":           {`HEAD|(* NEW *)|STORED|\* Keep PlusCal options (section 4)|====`, "out of date"},
	} {
		eachLineBreak(t, name, c.sketch, func(t *testing.T, file *source.File) {
			loaded, notes, err := Load(file)
			if err != nil || !strings.Contains(loaded.Text, "x' = 5") || !strings.Contains(strings.Join(notes, "\n"), c.note) {
				t.Errorf("Load: %q, %v", notes, err)
			}
			updated, _, err := Update(file)
			if err != nil || !strings.Contains(updated, "x' = 5") || !strings.Contains(updated, "x := 5") || !strings.Contains(updated, "Keep") {
				t.Errorf("Update: %v\n%s", err, updated)
			}
		})
	}
}

func TestUnclearFilesAreRefused(t *testing.T) {
	for name, c := range map[string]struct{ sketch, message string }{
		"markers around":        {`HEAD|\* BEGIN|(* NEW *)|\* END|====`, "the algorithm stands between"},
		"a marker in a comment": {`HEAD|(* NEW|\* BEGIN|*)|\* END|====`, "comes before this one"},
		"a long block marker":   {`HEAD|(* NEW *)|(* BEGIN|*)|(* END *)|====`, "comes before this one"},
		"an end below":          {`HEAD|(* NEW *)|\* BEGIN|====|\* END`, "comes after this one"},
		"two translations":      {`HEAD|(* NEW *)|STORED|STORED|====`, "a second translation"},
		"two algorithms":        {`HEAD|(* Was: (* OLD *) *)|(* NEW *)|STORED|====`, "a second algorithm"},
		"a malformed second":    {`HEAD|(* OLD *)|(* --algorithm B|variabels *)|STORED|====`, "a second algorithm"},
		"malformed after prose": {`HEAD|(* Here: --algorithm B { { x := } } *)|STORED|====`, "expected an expression"},
		"two sets of options":   {`HEAD|\* PlusCal options (wf)|(* NEW *)|====|PlusCal options (nof)`, "keep one statement"},
		"a bad second set":      {`HEAD|\* PlusCal options (wf)|\* PlusCal options (bogus)|(* NEW *)|====`, "bogus is not supported"},
		"endless mentions":      {strings.Repeat("--algorithm ", maxMentions+1), "more than 1000 times"},
	} {
		eachLineBreak(t, name, c.sketch, func(t *testing.T, file *source.File) {
			_, _, loading := Load(file)
			_, _, updating := Update(file)
			for _, err := range []error{loading, updating} {
				if err == nil || !strings.Contains(err.Error(), c.message) {
					t.Errorf("%.300v", err)
				}
			}
		})
	}
}

func TestASpecOfItsOwnIsCheckedAsItStands(t *testing.T) {
	for name, c := range map[string]struct{ sketch, note string }{
		"markers commented out": {`HEAD|(* NEW *)|(*|STORED|*)|BODY|====`, "is not translated"},
		"only an end":           {`HEAD|(* NEW *)|BODY|\* END|====`, "is not translated"},
		"only a mention":        {`HEAD|(* The --algorithm was removed. *)|STORED|====`, "has no --algorithm"},
	} {
		eachLineBreak(t, name, c.sketch, func(t *testing.T, file *source.File) {
			loaded, notes, err := Load(file)
			if err != nil || loaded.Text != file.Text || len(notes) != 1 || !strings.Contains(notes[0], c.note) {
				t.Errorf("%q, %v", notes, err)
			}
			if _, _, err := Update(file); err == nil {
				t.Error("it was translated")
			}
		})
	}
}

func TestAnUpdateThatBreaksTheModuleIsRefused(t *testing.T) {
	_, _, err := updateText(layOut(t, `HEAD|One == (* NEW *) 1|====`))
	if err == nil || !strings.Contains(err.Error(), "would break the module's syntax") {
		t.Error(err)
	}
}

func TestWhereOptionsCount(t *testing.T) {
	for sketch, want := range map[string]struct {
		fair bool
		note string
	}{
		`HEAD|(*  PlusCal options (wf)  *)|\* PlusCal options (-wf)|(* NEW *)|====`: {true, ""},
		`PlusCal options (wf)|HEAD|(* NEW *)|====`:                                  {true, "in force, from outside the module"},
		`HEAD|(* NEW *)|====|We gave up PlusCal options (wf)`:                       {false, "are ignored"},
		`HEAD|\* was: PlusCal options (wf)|\* PlusCal options (nof)|(* NEW *)|====`: {false, "are ignored"},
		`HEAD|S == "PlusCal options (wf)"|(* NEW *)|====`:                           {false, ""},
		`HEAD|\* PlusCal options (wf)|====|HEAD|(* NEW *)|====`:                     {false, ""},
	} {
		updated, c := mustUpdate(t, layOut(t, sketch))
		notes := strings.Join(c.Warnings, "\n")
		if strings.Contains(updated, "WF_") != want.fair || !strings.Contains(notes, want.note) || (notes == "") != (want.note == "") {
			t.Errorf("%s: %q\n%s", sketch, notes, updated)
		}
	}
}

func TestWhatCountsAsAnEdit(t *testing.T) {
	summed := layOut(t, `HEAD|(* OLD *)|STORED|====`)
	unsummed := regexp.MustCompile(` \(chksum.*`).ReplaceAllString(summed, "")
	const declaration, end = "VARIABLES pc, x\n", `\* END`
	for name, want := range map[string]struct {
		text       string
		status     Status
		handEdited bool
	}{
		"trailing space":          {strings.NewReplacer("pc, x\n", "pc, x \t\n", "x := 1", "x := 5").Replace(summed), Stale, false},
		"a moved declaration":     {strings.NewReplacer(declaration, "", end, declaration+end).Replace(summed), Edited, true},
		"no checksum":             {unsummed, Current, false},
		"no checksum, a comment":  {strings.Replace(unsummed, end, "\\* mine\n"+end, 1), Current, true},
		"no checksum, a USE":      {strings.Replace(unsummed, end, "USE DEF vars\n"+end, 1), Current, true},
		"no checksum, a HIDE":     {strings.Replace(unsummed, end, "HIDE DEF vars\n"+end, 1), Current, true},
		"no checksum, dashes":     {strings.Replace(unsummed, end, "-----\n"+end, 1), Current, true},
		"no checksum, a new name": {strings.Replace(unsummed, end, "Mine == 42\n"+end, 1), Differs, true},
	} {
		if _, c := mustUpdate(t, want.text); c.Status != want.status || c.HandEdited != want.handEdited {
			t.Errorf("%s: %s, edited by hand: %t", name, c.Status, c.HandEdited)
		}
	}
}

func TestAdditionsThatNoDefinitionShowsAreEdits(t *testing.T) {
	summed, _ := mustUpdate(t, inModule("--algorithm A { variable x = 0; define { One == 1\n-----\nTHEOREM One = 1 } { a: while (TRUE) x := 1 } }"))
	unsummed := regexp.MustCompile(` \(chksum.*`).ReplaceAllString(summed, "")
	const definition = "vars =="
	for addition, want := range map[string]bool{"": false, "BY DEF One\n": true, "Terminating == FALSE\n": true} {
		if _, c := mustUpdate(t, strings.Replace(unsummed, definition, addition+definition, 1)); c.HandEdited != want {
			t.Errorf("%q: %s, edited by hand: %t", addition, c.Status, c.HandEdited)
		}
	}
}

func TestATerminatingOfTheAuthorsIsCompared(t *testing.T) {
	text, _ := mustUpdate(t, inModule("--algorithm A { variable x = 0; define { Terminating == x = 7 } { a: while (TRUE) x := 1 } }"))
	if _, c := mustUpdate(t, strings.Replace(text, "x = 7", "x = 8", 1)); c.Status != Stale {
		t.Error(c.Status)
	}
}

func TestALostOptionIsSuggested(t *testing.T) {
	for _, option := range []string{"wf", "noDoneDisjunct"} {
		statement := "PlusCal options (" + option + ")"
		text, _ := mustUpdate(t, layOut(t, `HEAD|\* `+statement+`|(* OLD *)|====`))
		if _, c := mustUpdate(t, strings.Replace(text, statement, "", 1)); !strings.Contains(c.note(), "-"+option) {
			t.Error(c.note())
		}
	}
}

// withTabs puts a tab for each run of spaces that ends at a tab stop, as unexpand -a does.
func withTabs(text string, tabWidth int) string {
	spacesAtEnd := regexp.MustCompile(`  +$`)
	var result strings.Builder
	for line := range strings.Lines(text) {
		for len(line) > tabWidth {
			result.WriteString(spacesAtEnd.ReplaceAllString(line[:tabWidth], "\t"))
			line = line[tabWidth:]
		}
		result.WriteString(line)
	}
	return result.String()
}

func TestTabsForSpacesAreNoEdit(t *testing.T) {
	spaced, _ := mustUpdate(t, inModule("--algorithm A { variable x = 0; procedure P() { p: return } { a: if (x = 0) x := 1; b: call P() } }"))
	for _, tabWidth := range []int{8, 4, 2} {
		for _, tabbed := range []string{withTabs(spaced, tabWidth), strings.ReplaceAll(spaced, strings.Repeat(" ", tabWidth), "\t")} {
			newAlgorithm := strings.Replace(tabbed, "x := 1", "x := 5", 1)
			if _, c := mustUpdate(t, newAlgorithm); c.Status != Stale || c.HandEdited {
				t.Errorf("width %d, a new algorithm: %s\n%s", tabWidth, c.Status, newAlgorithm)
			}
			newTranslation := strings.Replace(tabbed, "x' = 1", "x' = 5", 1)
			if _, c := mustUpdate(t, newTranslation); c.Status != Edited {
				t.Errorf("width %d, a new translation: %s\n%s", tabWidth, c.Status, newTranslation)
			}
		}
	}
}
