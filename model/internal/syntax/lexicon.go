package syntax

import (
	"strings"
	"sync"
)

type fixity uint8

const (
	plain fixity = iota // a keyword or punctuation
	prefix
	infix
	postfix
)

// lexeme is a keyword, a punctuation mark or an operator. An operator binds
// tighter than another only if its whole precedence range is above the other's.
type lexeme struct {
	text        string
	fixity      fixity
	low, high   int
	associative bool
}

// lexemes lists spellings apart by spaces. Synonyms are joined by ";", the canonical one first.
var lexemes = []lexeme{
	{text: `( ) [ ] ]_ { } <<;⟨;〈 >>;⟩;〉 >>_;⟩_;〉_ , : ::;∷ . ! @ _ ==;≜ <-;← ->;→ |->;↦ \A;\forall;∀ \E;\exists;∃ \AA;∀∀ \EE;∃∃`},
	{text: `ASSUME;ASSUMPTION AXIOM BY CASE CHOOSE CONSTANT;CONSTANTS DEF;DEFS DEFINE ELSE EXCEPT EXTENDS HAVE HIDE IF IN
		INSTANCE LAMBDA LET LOCAL MODULE NEW OBVIOUS OMITTED ONLY OTHER PICK PROOF PROVE QED RECURSIVE SUFFICES TAKE THEN
		THEOREM;LEMMA;PROPOSITION;COROLLARY USE VARIABLE;VARIABLES WITH WITNESS`},
	{`~;\lnot;\neg;¬`, prefix, 4, 4, false},
	{`[];□ <>;◇ ENABLED UNCHANGED`, prefix, 4, 15, false},
	{`SUBSET UNION DOMAIN`, prefix, 10, 13, false},
	{`-.`, prefix, 12, 12, false},
	{`' ^+;⁺ ^* ^#`, postfix, 15, 15, false},
	{`=>;⇒;⟹`, infix, 1, 1, false},
	{`<=>;\equiv;≡;⇔;⟺ ~>;↝;⇝ -+->;⇸;⥅`, infix, 2, 2, false},
	{`/\;\land;∧ \/;\lor;∨`, infix, 3, 3, true},
	{`= #;/=;≠ < > <=;=<;\leq;≤ >=;\geq;≥ \in;∈ \notin;∉ \subseteq;⊆ \subset;⊂ \supset;⊃ \supseteq;⊇
		|-;⊢ |=;⊨ -|;⊣ =|;⫤ :=;≔ ::=;⩴ \prec;≺ \succ;≻ \preceq;⪯ \succeq;⪰ \sim;∼ \simeq;≃ \ll;≪ \gg;≫ \asymp;≍
		\approx;≈ \cong;≅ \sqsubset;⊏ \sqsubseteq;⊑ \sqsupset;⊐ \sqsupseteq;⊒ \doteq;≐ \propto;∝`, infix, 5, 5, false},
	{`\cdot;⋅`, infix, 5, 14, true},
	{`@@`, infix, 6, 6, true},
	{`:> <:`, infix, 7, 7, false},
	{`\`, infix, 8, 8, false},
	{`\cup;\union;∪ \cap;\intersect;∩`, infix, 8, 8, true},
	{`..;‥ ...;…`, infix, 9, 9, false},
	{`!!;‼`, infix, 9, 13, false},
	{`$ $$ ??;⁇ ## \uplus;⊎ \sqcap;⊓ \sqcup;⊔`, infix, 9, 13, true},
	{`\wr;≀`, infix, 9, 14, false},
	{`+ ++ (+);\oplus;⊕`, infix, 10, 10, true},
	{`%`, infix, 10, 11, false},
	{`%% | ||;‖`, infix, 10, 11, true},
	{`\X;\times;×`, infix, 10, 13, true},
	{`- -- (-);\ominus;⊖`, infix, 11, 11, true},
	{`/ // \div;÷ (/);\oslash;⊘`, infix, 13, 13, false},
	{`* ** & && \o;\circ;∘ (.);\odot;⊙ (\X);\otimes;⊗ \star;⋆ \bigcirc;◯ \bullet;●`, infix, 13, 13, true},
	{`^ ^^`, infix, 14, 14, false},
}

// lexicon finds a lexeme by any of its spellings.
var lexicon = sync.OnceValue(func() map[string]*lexeme {
	table := make(map[string]*lexeme, 320)
	for _, group := range lexemes {
		for synonyms := range strings.FieldsSeq(group.text) {
			entry := group
			entry.text, _, _ = strings.Cut(synonyms, ";")
			for spelling := range strings.SplitSeq(synonyms, ";") {
				table[spelling] = &entry
			}
		}
	}
	return table
})
