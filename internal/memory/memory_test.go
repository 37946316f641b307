package memory

import (
	"strings"
	"testing"
)

func TestSizeTakesUnitsAndExplainsItself(t *testing.T) {
	var size Size
	if err := size.Set("2GiB"); err != nil || size != 2<<30 {
		t.Errorf("got %d, %v", size, err)
	}
	if err := size.Set("lots"); err == nil || !strings.Contains(err.Error(), "such as 500MB") {
		t.Errorf("got %v", err)
	}
}
