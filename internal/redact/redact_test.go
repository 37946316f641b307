package redact_test

import (
	"os"
	"testing"

	"github.com/lockstep/lockstep/internal/redact"
)

func TestOnlyHarmlessWordsAreKept(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"driver.py", "my driver.js"} {
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for command, want := range map[string]string{
		"python3 -u driver.py":                          "python3 -u driver.py",
		"cd . && go run . --fast":                       "cd . && go run . --fast",
		`node 'my driver.js' --token "$TOKEN"`:          `node 'my driver.js' --token "$TOKEN"`,
		"TOKEN='hunter 2' python3 driver.py":            `TOKEN="${TOKEN?}" python3 driver.py`,
		"./d --password hunter2 --key=hunter2":          `./d --password "${ARG1?}" --key="${ARG2?}"`,
		"./d -phunter postgres://u:hunter2@host/db":     `./d "${ARG1?}" "${ARG2?}"`,
		`sh -c 'exec d hunter2'`:                        `sh -c "${ARG1?}"`,
		`T=$(echo hunter2 | base64) ./d`:                `eval "${DRIVER?}"`,
		"T=`echo hunter2` ./d":                          `eval "${DRIVER?}"`,
		`T=${T:-my hunter2 too} ./d`:                    `eval "${DRIVER?}"`,
		`T="$(echo "my hunter2 too")" ./d`:              `eval "${DRIVER?}"`,
		"./prepare\n./d":                                `eval "${DRIVER?}"`,
		`./d 'a (b' ${HOME} 2>&1 < driver.py 2>hunter2`: `./d "${ARG1?}" ${HOME} 2>&1 < driver.py 2>"${ARG2?}"`,
		`./d 'hunter 2`:                                 `./d "${ARG1?}" "${ARG2?}"`,
	} {
		if got := redact.Command(command); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", command, got, want)
		}
	}
}
