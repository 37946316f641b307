package model

import "time"

// What an explanation says in a test must not depend on how busy the machine is.
func init() { patience = time.Hour }
