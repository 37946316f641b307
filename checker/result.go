package checker

import "github.com/lockstep/lockstep/checker/verdict"

type (
	Result      = verdict.Result
	Stage       = verdict.Stage
	Report      = verdict.Report
	Check       = verdict.Check
	ActionCount = verdict.ActionCount
	Outcome     = verdict.Outcome
	Replay      = verdict.Replay
	ReplayStep  = verdict.ReplayStep
	StepStatus  = verdict.StepStatus
	Argument    = verdict.Argument
	Change      = verdict.Change
	Mismatch    = verdict.Mismatch
	Conformance = verdict.Conformance
	InputError  = verdict.InputError
)

const (
	Pass                 = verdict.Pass
	Fail                 = verdict.Fail
	Incomplete           = verdict.Incomplete
	StageModel           = verdict.StageModel
	StageCounterexamples = verdict.StageCounterexamples
	StageConformance     = verdict.StageConformance
	StageHistories       = verdict.StageHistories
	Conforms             = verdict.Conforms
	Prevented            = verdict.Prevented
	Reproduced           = verdict.Reproduced
	Diverged             = verdict.Diverged
	Undecided            = verdict.Undecided
	StepFollowed         = verdict.StepFollowed
	StepLeft             = verdict.StepLeft
	StepDeclined         = verdict.StepDeclined
	StepPlayed           = verdict.StepPlayed
	StepSkipped          = verdict.StepSkipped
	StepDiverged         = verdict.StepDiverged
	StepModel            = verdict.StepModel
)
